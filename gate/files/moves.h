/*
 * Only a new link or a rename can make a path lead elsewhere, and the gate performs all of those. So for the two calls
 * that it cannot tie to a descriptor, it holds them off.
 */
#pragma once

#include "common/thread.h"
#include "gate/files/guard.h"

enum {
	MOVES_WAIT_MILLISECONDS = 200, /* for those that are under way, which a slow file system may hold up */
};

static inline void moves_begin(struct guard *guard)
{
	pthread_rwlock_rdlock(&guard->moves);
}

static inline bool moves_hold_off(struct guard *guard)
{
	struct timespec deadline = thread_deadline(MOVES_WAIT_MILLISECONDS);
	return pthread_rwlock_clockwrlock(&guard->moves, CLOCK_MONOTONIC, &deadline) == 0;
}

/* After either of those. */
static inline void moves_end(struct guard *guard)
{
	pthread_rwlock_unlock(&guard->moves);
}
