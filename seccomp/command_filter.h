/* The filter of the command: connect() goes to the gate, and the other ways to a socket outside are shut. */
#pragma once

#include "common/fault.h"

/* Confines the calling process. Returns the descriptor on which its connects arrive. */
int command_filter_load(bool unix_datagrams, struct fault *fault);
