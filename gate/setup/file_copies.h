/*
 * Files of which the jail sees a copy, because the original would read wrongly there: see jaild/user/ssh_config.h and
 * user_database.h. The launcher makes the texts, outside. The gate mounts them read-only over the originals, in a mount
 * namespace that exists only if there is a copy, and that goes on receiving the host's shared mounts.
 *
 * This is best effort. Where mounts are forbidden the jail starts all the same, and the user is told when one of the
 * originals is opened, since only then does it matter.
 */
#pragma once

#include "ipc/channel.h"

#include <sys/types.h>

enum {
	FILE_COPIES_MAX = 64
};

struct file_copy {
	char *path, *text;
	size_t length;
	mode_t mode;
	const char *without_it; /* what goes wrong if it cannot be mounted, and a way round; or NULL */
	bool is_original; /* no copy, but the file itself, which then cannot be removed: see jaild/user/gpg_sockets.h */
	int watch;
};

struct file_copies {
	struct file_copy items[FILE_COPIES_MAX];
	size_t count;

	/* Where a copy could not be mounted. */
	int error;
	int opened; /* an inotify descriptor for the originals, or -1 */
	ev_io watcher;
	struct channel *launcher;
};

/* Copies the path and the text. For a repeat, or beyond the limit, nothing is added. */
void file_copies_add(struct file_copies *copies, const struct file_copy *copy);

/* Call in the jail's user namespace, once that has its ids. Fails only if the jail would be left damaged. */
int file_copies_mount(struct file_copies *copies, struct fault *fault);

/* From now on, tells the user when the original of a copy that could not be mounted is opened. */
void file_copies_watch(struct file_copies *copies, struct channel *launcher);
/* Tells at once of what the loop has yet to notice. */
void file_copies_catch_up(struct file_copies *copies);
void file_copies_stop_watching(struct file_copies *copies);
