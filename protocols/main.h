/* The process named jaild-protocols: it parses what the jail sends, and can reach nothing by itself. */
#pragma once

#include "policy/secrets.h"

/* The whole life of the process. It closes all descriptors but its end of the channel, and returns its status. */
int protocols_main(int *bridge, const struct secrets *secrets, int (*confine)(struct fault *fault));
