/* Where git keeps a repository, and which of its files make git run a program. */
#pragma once

#include "policy/files/plan.h"
#include "policy/files/real_path.h"

struct git_scope {
	struct file_plan *plan;
	const struct file_rules *rules;
	struct jail_made made;
};

/* Adds a node for each such file of the root at the real `folder`. Many of them do not exist. */
void git_protect(const struct git_scope *scope, const char *folder);

/*
 * Finds the repository that a linked worktree shares. Anyone who can write the worktree's .git can make it name any
 * folder, so the repository must name the worktree in turn.
 */
bool git_find_shared_repository(const char *worktree, struct real_path *out);
