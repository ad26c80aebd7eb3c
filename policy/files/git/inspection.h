/* Looks into a repository that the jail has made, for what would make git run a program. */
#pragma once

#include "policy/files/plan.h"

#include <limits.h>

enum {
	GIT_FINDING_MAX = PATH_MAX + 512,
};

/*
 * `path` is real: a .git of any type, or a folder that may be a bare repository or a submodule's. Returns whether it
 * has found something, and then `finding` says what, as in "PATH/config sets core.fsmonitor".
 */
bool git_inspect(const struct file_plan *plan, const char *path, char finding[GIT_FINDING_MAX]);
