#include "jaild/cli/stray_command.h"

#include "policy/lookalike.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool can_be_run(const char *name)
{
	if (strchr(name, '/'))
		return access(name, X_OK) == 0;
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";
	for (size_t length;; folder += length + 1) {
		char path[PATH_MAX];
		length = strcspn(folder, ":");
		snprintf(path, sizeof(path), "%.*s%s%s", (int)length, folder, length ? "/" : "", name);
		if (access(path, X_OK) == 0)
			return true;
		if (!folder[length])
			return false;
	}
}

/* A "--" further on shows where the command was meant to start. Without one, only the word itself can tell. */
static bool seems_to_be_a_value(char *const *command)
{
	for (char *const *word = command + 1; *word; word++)
		if (strcmp(*word, "--") == 0)
			return true;
	const char *name = command[0];
	return name[0] && (strpbrk(name, ":*") || (strchr(name, '.') && !strchr(name, '/')) ||
	                   !name[strspn(name, "0123456789./")]);
}

void stray_command_warn(char *const *command, const char *option, struct warnings *warnings)
{
	const char *name = command[0], *lookalike = name ? lookalike_in(bytes_of(name)) : NULL;
	if (!name || !(lookalike || (option && seems_to_be_a_value(command))) || can_be_run(name))
		return;
	if (lookalike)
		warnings_add(warnings,
		             "'%s' is taken as the command, and holds %s; type it again instead of pasting it", name,
		             lookalike);
	else
		warnings_add(warnings,
		             "'%s' is taken as the command, since --%s takes one value; if it is another, repeat the "
		             "option: --%s %s%s%s",
		             name, option, option, strchr(name, '*') ? "'" : "", name, strchr(name, '*') ? "'" : "");
}
