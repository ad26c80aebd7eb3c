#include "jaild/agent/overrides.h"

#include "common/path.h"
#include "jaild/agent/answers.h"
#include "jaild/agent/escapes.h"
#include "policy/files/real_path.h"
#include "policy/settings/reader.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int add_permission(json_t *settings, const char *list, const char *tool)
{
	json_t *permissions = json_object_get(settings, "permissions");
	if (!json_object_get(permissions, list))
		json_object_set_new(permissions, list, json_array());
	return json_array_append_new(json_object_get(permissions, list), json_string_nocheck(tool));
}

/*
 * Besides the sandbox and the prefix, this switches off the ways around the prefix: a `cat` that Claude Code carries
 * out itself, PowerShell, and sessions in other processes, which would outlive the jail.
 */
static json_t *make_own(const char *prefix)
{
	json_t *variables =
	        json_pack("{s:s, s:s}", PREFIX_VARIABLE, prefix, "CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS", "1");
	return json_pack("{s:{s:b}, s:o, s:s, s:b, s:s, s:{}}", "sandbox", "enabled", false, "env", variables,
	                 "defaultShell", "bash", "disableAgentView", true, "teammateMode", "in-process", "permissions");
}

/* With its own sandbox off, Claude Code would ask again where the user has told it not to. */
static bool runs_unasked(const struct settings *settings)
{
	bool is_enabled = false;
	for (const struct settings_file *file = settings->files; file; file = file->next) {
		json_t *value = reader_value_at(file->root, "sandbox.enabled");
		if (json_is_boolean(value) && file->kind > SOURCE_NAMED && file->kind < SOURCE_SERVERS)
			is_enabled = json_is_true(value);
	}
	return is_enabled && settings->runs_commands_unasked;
}

/* The start of a permission's path, in which a folder's name must not be taken for a pattern. */
static const char *as_permission_path(const char *folder, char out[2 * PATH_MAX])
{
	char *end = stpcpy(out, "/");
	for (const char *at = folder[1] ? folder : ""; *at; at++)
		end += sprintf(end, strchr("*?[]\\", *at) ? "\\%c" : "%c", *at);
	return out;
}

/* In a file, Read(/x) starts at the file's folder. Claude Code gets a copy, which has none. */
static int anchor_permissions(json_t *settings, const char *path)
{
	AUTO_FREE char *work = getcwd(NULL, 0);
	const char *slash = strrchr(path, '/'), *name;
	char folder[PATH_MAX], start[2 * PATH_MAX];
	struct real_path real;
	snprintf(folder, sizeof(folder), "%.*s", slash ? (int)(slash + 1 - path) : 0, path);
	real_path_find(work ?: "/", folder, NULL, &real);
	as_permission_path(real.text, start);
	json_t *list, *entry;
	size_t index;
	int result = work ? 0 : -1;
	json_object_foreach(json_object_get(settings, "permissions"), name, list) {
		json_array_foreach(list, index, entry) {
			struct bytes rest = bytes_trim(bytes_of(json_string_value(entry) ?: "")), tool;
			if (bytes_until(&rest, '(', &tool) && (bytes_is(tool, "Read") || bytes_is(tool, "Edit")) &&
			    bytes_drop_prefix(&rest, "/") && !bytes_drop_prefix(&rest, "/"))
				result |= json_array_set_new(
				        list, index,
				        json_sprintf("%.*s(%s/%.*s", BYTES_ARGS(tool), start, BYTES_ARGS(rest)));
		}
	}
	return result;
}

/* The agent's own tools run outside, where the model could write itself an answer. */
static int protect_state(json_t *settings)
{
	char state[PATH_MAX], start[2 * PATH_MAX], rule[sizeof(start) + sizeof("Edit(/**)")];
	if (answers_find_state(state, &(struct fault){ 0 }) < 0)
		return 0;
	snprintf(rule, sizeof(rule), "Edit(%s/**)", as_permission_path(path_simplify(state), start));
	return add_permission(settings, "deny", rule);
}

char *overrides_make(const struct settings *settings, const struct agent_arguments *arguments, const char *prefix,
                     struct fault *fault)
{
	json_auto_t *all = json_deep_copy(arguments->settings), *own = make_own(prefix);
	/* The PowerShell tool uses no prefix. */
	char *text = (arguments->settings_path && anchor_permissions(all, arguments->settings_path) < 0) ||
	                             json_object_update_recursive(all, own) < 0 ||
	                             add_permission(all, "deny", "PowerShell") < 0 || protect_state(all) < 0 ||
	                             (runs_unasked(settings) && add_permission(all, "allow", "Bash") < 0)
	                     ? NULL
	                     : json_dumps(all, JSON_COMPACT);
	if (!text)
		fault_set(fault, 0, "lists for permissions.allow and permissions.deny",
		          "cannot add to claude's --settings");
	return text;
}
