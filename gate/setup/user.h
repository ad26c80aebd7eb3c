/* The user that the command runs as. */
#pragma once

#include "common/fault.h"

#include <sys/types.h>

struct user {
	bool is_set; /* by --user. Otherwise the command is whoever started jaild, and the rest is unused */
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
	char *name, *home; /* NULL for a number that has no entry */
};

uid_t user_uid(const struct user *user);

/* In the command's process. */
int user_become(const struct user *user, struct fault *fault);
