/* The gate acting as a caller: with that thread's ids and groups, and none of the gate's own capabilities. */
#pragma once

#include "common/caps.h"

#include <stdbool.h>
#include <sys/types.h>

struct guise {
	struct caps caps;
	bool changed_ids;
};

/* On success, guise_drop() must follow. */
int guise_assume(pid_t thread, struct guise *out);
void guise_drop(const struct guise *guise);
