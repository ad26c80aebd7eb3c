/* Why a step of the set-up failed on this machine, and the fix. `run` and `doctor` both get theirs from here. */
#pragma once

#include "common/fault.h"

enum step {
	STEP_USER_NAMESPACE,
	STEP_ID_MAPS,
	STEP_NETWORK_NAMESPACE,
	STEP_LOOPBACK,
	STEP_MOUNTS,
	STEP_FILTER,
	STEP_TAKE_DESCRIPTOR,
	STEP_READ_MEMORY,
};

/* Fills in the fault, and returns -error. */
int diagnose(struct fault *fault, enum step step, int error);

/* jaild finds its processes through /proc, which must be that of its own pid namespace. */
int diagnose_proc(struct fault *fault);
