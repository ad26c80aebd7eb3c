#include "policy/files/git/change.h"

enum git_change git_judge_change(const struct file_plan *plan, const char *path, struct bytes before,
                                 struct bytes after, char culprit[GIT_CULPRIT_MAX])
{
	culprit[0] = '\0';
	return GIT_CHANGE_RISKY;
}
