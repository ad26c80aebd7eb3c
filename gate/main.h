/* The process named jaild-gate: it builds the jail, is the parent of the command, and serves each of its connects. */
#pragma once

#include "gate/config.h"

/* The whole life of the process. It takes its ends of the two channels, and returns its exit status. */
int gate_main(const struct gate_config *config, int *launcher, int *bridge);
