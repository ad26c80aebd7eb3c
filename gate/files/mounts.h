/* The few operations of the kernel's mount interface that file rules need. All work on descriptors. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum mount_limit {
	MOUNT_AS_IT_IS = 0,
	MOUNT_READ_ONLY = 1 << 0,
	MOUNT_NO_DEVICES = 1 << 1,
};

/*
 * Opens an absolute path within `root`, or within the caller's own for AT_FDCWD. No link is followed: one on the way
 * gives -ELOOP, and with O_PATH one at the end is itself opened.
 */
int mounts_open(int root, const char *path, int flags);

/* With O_PATH. If `follows`, a link at the end gives -ELOOP too. */
int mounts_open_following(int root, const char *path, bool follows);

/* Moves the caller into a mount namespace that shares no later mount with any other. */
int mounts_unshare(void);

/* These return a mount that is attached nowhere. A copy has all the mounts below its source. */
int mounts_new_tmpfs(void);
int mounts_new_terminals(void);
int mounts_new_message_queues(void); /* of the caller's IPC namespace */
int mounts_new_proc(void);           /* of its pid namespace */
int mounts_copy(int source, unsigned limits);

int mounts_attach(int mount, int target);

/* Whoever still holds a folder in it then sees past the mounts that were below. */
int mounts_detach(int mount);

/* The id of the mount whose root this is, or 0. */
uint64_t mounts_id_if_root(int fd);
