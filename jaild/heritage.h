/* What jaild changes about its own process, noted so that the command gets it back as it was. */
#pragma once

#include "common/caps.h"
#include "common/fault.h"

#include <signal.h>
#include <sys/resource.h>

struct heritage {
	sigset_t mask;
	struct sigaction on_child;
	struct rlimit descriptors;
	struct caps caps;
	uint64_t bounding;
};

/* Puts close-on-exec placeholders in closed standard streams, so that none of jaild's descriptors lands there. */
void heritage_guard_streams(void);

/* Notes the state, then blocks every signal and raises the limit on descriptors. */
int heritage_take(struct heritage *out, struct fault *fault);

void heritage_restore(const struct heritage *heritage);
