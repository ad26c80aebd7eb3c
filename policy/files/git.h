/* Where git keeps a repository, and which of its files make git run a program. */
#pragma once

#include "policy/files/real_path.h"

#include <stdbool.h>

/* Tells of each such file, for the working tree or repository at the real `folder`. Many of them do not exist. */
struct git_visitor {
	void (*visit)(void *owner, const char *folder, const char *path, bool is_config);
	void *owner;
};

void git_each_risky_file(const char *folder, const struct git_visitor *visitor);

/*
 * Finds the repository that a linked worktree shares. Anyone who can write the worktree's .git can make it name any
 * folder, so the repository must name the worktree in turn.
 */
bool git_find_shared_repository(const char *worktree, struct real_path *out);
