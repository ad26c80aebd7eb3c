/*
 * A second fence round the writable paths, where the kernel has Landlock.
 *
 * A read-only mount does not stop a write to a FIFO or a device, nor one through a descriptor that was opened outside,
 * as by >/dev/stdin. Landlock stops those. It cannot deny anything below a path that it allows, so the denials rest on
 * the mounts alone. It also keeps the command from signalling any process outside the jail, as through its
 * process group.
 */
#pragma once

#include "common/fault.h"
#include "policy/files/plan.h"

/* Landlock's versions. The first is of no use: under it no file can move to another folder. */
enum {
	LANDLOCK_WITH_RENAMES = 2,  /* Linux 5.19 */
	LANDLOCK_WITH_TRUNCATE = 3, /* 6.2 */
	LANDLOCK_WITH_SIGNALS = 6,  /* 6.12 */
};

/* 0 if there is none. */
int landlock_version(void);

/* Call in the command's process, inside the view, while it still has its capabilities. */
int landlock_confine(const struct file_plan *plan, struct fault *fault);
