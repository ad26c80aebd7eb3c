/* Which files of a repository make git run a program. */
#pragma once

#include "policy/files/git/discovery.h"
#include "policy/files/plan.h"

struct git_scope {
	struct file_plan *plan;
	const struct file_rules *rules;
	struct jail_made made;
};

/* Adds a node for each such file of the root at the real `folder`. Many of them do not exist. */
void git_protect(const struct git_scope *scope, const char *folder);
