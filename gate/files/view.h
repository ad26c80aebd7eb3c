/*
 * The tree that the jail sees, made of mounts.
 *
 * The gate's mount namespace starts as a private copy of the host's. That tree stays as it is, writable, but is buried:
 * a read-only copy is mounted on its root, and becomes the jail's. Only the gate stays below, where it has the host's
 * /proc. Then, from the shortest path to the longest, each path whose verdict differs from its folder's gets a mount of
 * its own: a writable or read-only copy from the buried tree, or a cover (stage.h).
 *
 * /dev is the host's, but its copy lets no device be opened. So only those work that have a mount of their own: the
 * few that any program needs, and those that a rule allows by a path in /dev.
 *
 * A mount moves with the folders above it, so renaming one of those would free the path. The kernel refuses to rename
 * what has a mount on it anywhere in the namespace. So each such folder is pinned by a mount in the buried tree, where
 * it does not split the jail's tree, and renames within that still work.
 *
 * A path that is missing gets no mount until it exists, and the host can take a mount away by replacing its path.
 * view_refresh() mends both.
 */
#pragma once

#include "common/fault.h"
#include "gate/files/stage.h"

#include <stdatomic.h>

enum placement_kind {
	PLACE_WRITABLE,
	PLACE_READ_ONLY,
	PLACE_COVER,
	PLACE_SHARED_MEMORY,
	PLACE_LINK, /* no mount: it only has to be there, in a frame */
};

/* A path that needs a mount. */
struct placement {
	const struct file_node *node;
	enum placement_kind kind;
	struct placement *above; /* the nearest one, or NULL for the root */
	bool has_any_below, has_devices;
	struct stage_folder folder; /* if it is a frame or the jail's /dev/shm */
	uint64_t mount_id;          /* 0 while there is no mount */
	bool was_ever_mounted, needs_pins;
	bool has_appeared; /* and that has been reported */
};

struct view {
	const struct file_plan *plan;
	struct stage stage; /* which also has the buried root, as `host`, and the jail's */
	struct placement *placements;
	size_t count;
	atomic_bool *is_awaited; /* by the index of a node: it is to be writable, and has no mount yet */
};

struct view_facts {
	const char *work;
	bool command_is_root, has_own_ipc;
	int proc; /* the jail's own, attached nowhere; -1 if it shares the host's */
};

/* Call in a mount namespace of the jail's own. */
int view_build(struct view *view, const struct file_plan *plan, const struct view_facts *facts, struct fault *fault);

/* In the command's process. `root` is the stage's. */
int view_enter(int root, const char *work, struct fault *fault);

/* Makes the mounts that are missing. *restored, NULL before, becomes the first denied path that had lost its mount. */
int view_refresh(struct view *view, const char **restored, struct fault *fault);

/* Any thread may ask. `node` may be NULL. */
bool view_awaits(const struct view *view, const struct file_node *node);

/* Whether its path was missing at the start and may not be written, so that only the gate's check guards it. */
bool view_keeps_missing(const struct view *view, const struct placement *placement);
