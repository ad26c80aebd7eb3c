#include "policy/files/git/inspection.h"

bool git_inspect(const struct file_plan *plan, const char *path, char finding[GIT_FINDING_MAX])
{
	finding[0] = '\0';
	return false;
}
