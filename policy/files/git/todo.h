/* What a rebase, a cherry-pick or a revert keeps, to go on with later. */
#pragma once

#include "common/bytes.h"

/* Finds a line of the list `after` that may run a program, other than those that `before` has in the same order. */
bool git_todo_adds_program(struct bytes before, struct bytes after, struct bytes *line);

/* For any other name, git runs the program git-merge-NAME, and a slash in that leads into the working tree. */
bool git_strategy_is_built_in(struct bytes name);

/* For the file at that path: a rebase's strategy, or the options with which `git am` applies each patch. */
bool git_options_are_harmless(const char *path, struct bytes text);
