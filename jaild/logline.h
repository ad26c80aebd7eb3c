/* An attempt as a line of --log. Scripts rely on its fields: see jaild(1). */
#pragma once

#include "common/wire.h"

#include <time.h>

/* One JSON object and a line end, which the caller frees. NULL if memory ran out. */
char *logline_format(const struct message *event, const struct timespec *time);
