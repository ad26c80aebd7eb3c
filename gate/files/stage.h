/*
 * The one tmpfs of a jail with file rules, from which comes all that the jail sees in place of the host's files. So
 * no placeholder is ever made on the host.
 *
 * - A cover hides a path. It is read-only and gives EACCES, so what is hidden never reads as empty or missing. For most
 *   users mode 000 does that. Root passes any mode, so its covers are the launcher's own mem and fdinfo in /proc,
 *   which nobody in the jail's user namespace may open.
 * - A stand-in is a cover that can be read: a tool's settings without their secrets (policy/files/key_stores.h),
 *   or a masked file (policy/settings/credentials.h).
 * - A frame hides a folder that has exceptions. It has the way to each exception, and a cover for each other entry.
 * - The jail's own /proc, pseudo-terminals and message queues are mounted on it, and are copied from there.
 * - The jail's own /dev/shm is a folder of it.
 * - So is each private folder, or it is mounted on one (private_mounts.h). They have the first numbers.
 */
#pragma once

#include "gate/files/private_mounts.h"

enum {
	FRAME_COVERS_MAX = 4096, /* in one folder of a frame. Further entries read as missing */
};

struct stage {
	/* The owner sets these five. */
	const struct file_plan *plan;
	int host, root; /* of the host's tree, and of the jail's */
	bool is_for_root, has_proc;

	int fd;
	unsigned folder_count;
	const char **stand_ins; /* the texts of the rules, each of which has a file that is named by its index */
	size_t stand_in_count;
	struct private_mounts private_mounts;
};

/* A folder of the stage that is shown at `path`. */
struct stage_folder {
	const char *path;
	unsigned number; /* 0 if there is none */
	bool is_frame;
};

/* Only an attached mount can be copied, so the stage lies on the host's root, where the jail's root buries it. */
int stage_open(struct stage *stage);

/* `proc` is a mount that is attached nowhere, and counts only with `has_proc`. */
int stage_add_file_systems(struct stage *stage, int proc, bool has_own_ipc);

/* Whether the type is that of a device, a FIFO or a socket. */
bool stage_is_special(mode_t type);

/* Whether nothing hides the node but a rule that has a text to show in its place. */
bool stage_has_stand_in(const struct file_node *node);

/* Whether one of the jail's own file systems takes the place of exactly this path. */
bool stage_replaces(const struct stage *stage, const char *path);

/* As mounts_open(): the host's file at that path, or what the jail has in its place. */
int stage_open_source(const struct stage *stage, const char *path, int flags);

/* These return a mount that is attached nowhere. Those that take a `folder`, whose path is set, fill it in. */
int stage_make_cover(const struct stage *stage, bool is_folder);
int stage_make_stand_in(const struct stage *stage, const struct file_node *node);
int stage_make_frame(struct stage *stage, struct stage_folder *folder);
int stage_make_shared_memory(struct stage *stage, struct stage_folder *folder); /* for any node with MARK_PRIVATE */

/* Gives the jail's XDG_RUNTIME_DIR a link to each socket that the host's has gained. */
void stage_link_sockets(const struct stage *stage);

/*
 * Gives the folder as much of the way to `path` as exists on the host, so that something can be mounted there. The
 * jail must see the folder already.
 */
int stage_make_way(const struct stage *stage, const struct stage_folder *folder, const char *path);

/* Removes the last step of that way, once nothing is mounted on it. */
int stage_remove(const struct stage *stage, const struct stage_folder *folder, const char *path, bool is_folder);
