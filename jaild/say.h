/* jaild's own lines on stderr. Each is escaped, and written in one piece. */
#pragma once

#include "common/fault.h"

enum {
	SAY_LINE_MAX = 4096
}; /* what a pipe takes whole; a longer line is cut */

/* Makes "jaild: TEXT\n". */
const char *say_format(char out[SAY_LINE_MAX], const char *format, ...) PRINTF(2);

/* These block while stderr does. The second returns STATUS_FAILED. */
void say(const char *format, ...) PRINTF(1);
int say_fault(const struct fault *fault);
