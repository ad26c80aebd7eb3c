/* Finds the git folder that a commit from a folder writes to, where that lies outside the folder. */
#pragma once

#include "policy/files/real_path.h"

#include <stdbool.h>

/* For the real top of a linked worktree or a submodule, and for a folder within any working tree. `home` may be NULL.
 */
bool git_find_repository(const char *folder, const char *home, struct real_path *out);

/* The same with $HOME. But for a folder that has a .git, it finds only the repository that a linked worktree shares. */
bool git_find_shared_repository(const char *folder, struct real_path *out);
