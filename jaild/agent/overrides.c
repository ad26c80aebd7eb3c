#include "jaild/agent/overrides.h"

#include "jaild/agent/escapes.h"

static int add_permission(json_t *settings, const char *list, const char *tool)
{
	json_t *permissions = json_object_get(settings, "permissions");
	if (!json_object_get(permissions, list))
		json_object_set_new(permissions, list, json_array());
	return json_array_append_new(json_object_get(permissions, list), json_string(tool));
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

char *overrides_make(const struct sources *sources, const struct agent_arguments *arguments, const char *prefix,
                     struct fault *fault)
{
	json_auto_t *settings = json_deep_copy(arguments->settings);
	json_auto_t *own = make_own(prefix);
	/* With its own sandbox off, Claude Code would ask again where the user has told it not to. */
	bool runs_unasked = sources_sandbox_switch(sources, "enabled", false) &&
	                    sources_sandbox_switch(sources, "autoAllowBashIfSandboxed", false);
	/* The PowerShell tool uses no prefix. */
	char *text = json_object_update_recursive(settings, own) < 0 ||
	                             add_permission(settings, "deny", "PowerShell") < 0 ||
	                             (runs_unasked && add_permission(settings, "allow", "Bash") < 0)
	                     ? NULL
	                     : json_dumps(settings, JSON_COMPACT);
	if (!text)
		fault_set(fault, 0, "lists for permissions.allow and permissions.deny",
		          "cannot add to claude's --settings");
	return text;
}
