/* An attempt as a line of --log. Scripts rely on its fields: see jaild(1). */
#pragma once

#include "common/event.h"

#include <jansson.h>

/* Each returns NULL if memory ran out. The first two make new values, with the time of the call. */
json_t *log_time(void);
json_t *log_object(const struct event *event);
/* Takes the value, and returns it as text with a line end, which the caller frees. */
char *log_line(json_t *value);

/* Prints such a line on stdout, and leaves the value to the caller. Returns an exit status. */
int log_print(json_t *value);
