/* The filter of the command: connect() goes to the gate, and the other ways to a socket outside are shut. */
#pragma once

#include <stdbool.h>

/* Confines the calling process. Returns the descriptor on which its connects arrive, or a negative errno. */
int command_filter_load(bool unix_datagrams);

/* Whether this kernel keeps signals from ending a call once the gate has received it. */
bool command_filter_holds_calls(void);
