/*
 * Finds the file that a path means to a caller.
 *
 * The kernel would resolve the path for the gate: an absolute link would start at the gate's root, and /proc/self would
 * be the gate. A sandbox inside the jail hides files by having another root, and either would lead round it. So the
 * gate walks the path a name at a time, from the caller's root and with the caller's permissions. Only a run of
 * folders with no link and no ".." is left to the kernel whole.
 */
#pragma once

#include "gate/as_caller/credentials.h"

#include <limits.h>
#include <sys/stat.h>

/* Returns an O_PATH descriptor, or the negative errno that the caller would have got. */
int path_walk(const struct notification *caller, const struct credentials *credentials, const char *path);

struct walk_request {
	int folder;       /* the caller's descriptor at which a relative path starts, or AT_FDCWD */
	bool follows;     /* a link at the end */
	bool means_entry; /* the call makes, renames or removes the last name, so a slash after that is the kernel's to
	                     judge */
	uint64_t resolve; /* as for openat2() */
	char path[PATH_MAX]; /* if it is empty, the walk ends where it starts */
};

/* Where a path leads, for a call that may also make what it names. Both descriptors have O_PATH. */
struct walk_end {
	int folder; /* that has the last name, or -1 if the walk ended by a link in /proc or had no name */
	int entry;  /* or, if it is missing, the negative errno of looking for it in the folder */
	struct stat status;
	bool is_open_for_writing; /* it was reached as /proc/PID/fd/N, and that descriptor can write */
	char name[PATH_MAX];      /* with the slashes that followed it */
};

/*
 * Fails if the walk does not get to the last name. With -EACCES, `folder` may be one that the caller cannot look into,
 * and `name` the next. The end needs closing in any case.
 */
int path_walk_to_end(const struct notification *caller, const struct credentials *credentials,
                     const struct walk_request *request, struct walk_end *out);
void walk_end_close(struct walk_end *end);

/* Returns an O_PATH descriptor of the thread's root, or of what its descriptor or AT_FDCWD means. */
int path_walk_open_root(const struct credentials *credentials);
int path_walk_open_start(pid_t thread, const struct credentials *credentials, int folder);
