/*
 * The signal mask, limits and capabilities that jaild was started with. It changes them for its own use, and the
 * command gets them back as they were.
 */
#pragma once

#include "common/caps.h"
#include "common/fault.h"

#include <signal.h>
#include <sys/resource.h>

struct saved_state {
	sigset_t mask;
	struct sigaction on_child;
	struct rlimit descriptors;
	struct caps caps;
	uint64_t bounding;
};

/* Puts close-on-exec placeholders in closed standard streams, so that none of jaild's descriptors lands there. */
void saved_state_guard_streams(void);

/* Notes the state, then blocks every signal and raises the limit on descriptors. */
int saved_state_take(struct saved_state *out, struct fault *fault);

void saved_state_restore(const struct saved_state *saved);
