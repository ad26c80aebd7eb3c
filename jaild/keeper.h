/* The process named jaild-gate: it builds the jail, is the parent and subreaper of the command, and runs the gate. */
#pragma once

#include "jaild/heritage.h"
#include "jaild/options.h"

/* The whole life of the process. Takes both descriptors, and returns its exit status. */
int keeper_main(const struct options *options, const struct heritage *heritage, int launcher, int bridge);
