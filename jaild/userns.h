/* The jail's user namespace, in which every id that the caller could use means what it does outside. */
#pragma once

#include "common/caps.h"
#include "common/fault.h"

#include <sys/types.h>

/* In the gate. */
int userns_create(struct fault *fault);

/* In the launcher, which has stayed outside and so may map more than its own ids. */
int userns_map(pid_t gate, const struct caps *caps, struct fault *fault);
