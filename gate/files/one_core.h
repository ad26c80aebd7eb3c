/*
 * Keeps the gate and its caller on one core while a descriptor is handed over.
 *
 * The kernel has the caller's own thread install the descriptor, and wakes each of the two on an idle core for its
 * step. That takes longer than all the rest of the call. So both are bound to the present core for those microseconds.
 * This is done only if neither was bound to any, so that freeing them afterwards restores exactly what was.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>

struct one_core {
	cpu_set_t unbound; /* what a thread that is bound to no core may use */
	bool is_wanted;
};

void one_core_init(struct one_core *core);

/* Returns whether one_core_leave() must follow, before the caller goes on. */
bool one_core_enter(const struct one_core *core, pid_t caller);
void one_core_leave(pid_t caller);
