/*
 * Lets the gate act as a caller: with that thread's ids and groups, and none of the gate's own capabilities. File
 * permissions then apply as they would to the caller, and the peer of a unix socket sees the caller's ids.
 */
#pragma once

#include "common/caps.h"
#include "seccomp/notification.h"

struct credentials {
	pid_t process;
	int proc_folder;     /* the thread's, on loan */
	uid_t uid, file_uid; /* the second differs only after setfsuid() */
	gid_t gid, file_gid;
	gid_t *groups;
	size_t group_count;
	uint64_t effective_caps;
	mode_t umask;

	/* How they differ from the gate's. An ordinary user's jail has one id, so there only the capabilities do. */
	bool has_other_ids, has_other_groups;
	struct caps gate_caps;
};

/* They are for use at once: they do not last from one event to the next. */
int credentials_read(const struct notification *caller, struct credentials *out);
void credentials_free(struct credentials *credentials);
#define AUTO_CREDENTIALS __attribute__((cleanup(credentials_free)))

/* On success, credentials_leave() must follow. That keeps errno. */
int credentials_enter(const struct credentials *credentials);
void credentials_leave(const struct credentials *credentials);
/* The same, right after a system call. Returns that call's result, or its negative errno. */
int credentials_leave_with(const struct credentials *credentials, long result);

/* The mode for a new file in a folder. The gate has no umask, and a folder's default ACL takes the caller's place. */
mode_t credentials_mask_mode(const struct credentials *credentials, int folder, mode_t mode);
