/*
 * Finds the file that a path means to a caller.
 *
 * The kernel would resolve the path for the gate: an absolute link would start at the gate's root, and /proc/self would
 * be the gate. A sandbox inside the jail hides files by having another root, and either would lead round it. So the
 * gate walks the path a name at a time, from the caller's root and with the caller's permissions.
 */
#pragma once

#include "gate/as_caller/credentials.h"

#include <limits.h>
#include <sys/stat.h>

/* Returns an O_PATH descriptor, or the negative errno that the caller would have got. */
int path_walk(const struct notification *caller, const struct credentials *credentials, const char *path);

/* Where a path leads, for a call that may also make what it names. */
struct walk_end {
	char path[PATH_MAX]; /* real, as the gate sees it */
	bool exists;
	struct stat status;       /* if it exists */
	bool is_barred;           /* the caller may not look into the last folder of `path`, and the walk ended there */
	bool is_open_for_writing; /* it was reached as /proc/PID/fd/N, and that descriptor can write */
	int descriptor;           /* that N */
};

/* `folder` is the caller's descriptor or AT_FDCWD. Fails if the path leads nowhere, or to something with no path. */
int path_walk_to_end(const struct notification *caller, const struct credentials *credentials, int folder,
                     const char *path, bool follows_last, struct walk_end *out);

/* The link in /proc to the folder at which the thread's relative path starts. Returns `out`. */
const char *path_walk_start(pid_t thread, int folder, char *out, size_t size);
