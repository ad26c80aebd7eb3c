/* Tells whether what git is about to store would make it run a program or lead it elsewhere. */
#pragma once

#include "policy/files/git/layout.h"
#include "policy/files/plan.h"

enum {
	GIT_CULPRIT_MAX = 256,
};

enum git_change {
	GIT_CHANGE_HARMLESS,
	GIT_CHANGE_ONLY_FILE_MODE, /* harmless, and nothing differs but that core.filemode has become false */
	GIT_CHANGE_RISKY,
};

/*
 * `path` is the real path of a node that has MARK_GIT_CONFIG, _TODO or _OPTIONS. `before` is empty if the file is
 * missing. For a risky change, `culprit` becomes the key or the command that makes it so.
 */
enum git_change git_judge_change(const struct file_plan *plan, const char *path, struct bytes before,
                                 struct bytes after, char culprit[GIT_CULPRIT_MAX]);
