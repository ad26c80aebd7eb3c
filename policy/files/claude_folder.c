#include "policy/files/claude_folder.h"

#include "common/util.h"

#include <string.h>

static const char *const harmless[] = {
	/* Text for the model. */
	"CLAUDE.md",
	"AGENTS.md",
	"rules",
	"plans",
	"agent-memory",
	"agent-memory-local",
	/* Each worktree of the host's in it is a root of its own. */
	"worktrees",
};

bool claude_folder_is_harmless(const char *path)
{
	size_t length = strcspn(path, "/");
	for (size_t i = 0; i < COUNT(harmless); i++)
		if (strncmp(harmless[i], path, length) == 0 && !harmless[i][length])
			return true;
	return false;
}
