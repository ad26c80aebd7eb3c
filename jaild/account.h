/* The user that --user names. */
#pragma once

#include "common/fault.h"

#include <sys/types.h>

struct account {
	bool is_set;
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
	char *name, *home; /* NULL for a number that has no entry */
};

/* USER[:GROUP], each a name or a number. */
int account_find(const char *text, struct account *out, struct fault *fault);

/* In the command's process. */
int account_enter(const struct account *account, struct fault *fault);
