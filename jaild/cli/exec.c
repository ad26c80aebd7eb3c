/* jaild exec: a command in a named jail. */
#include "jaild/cli/commands.h"
#include "jaild/cli/variables.h"
#include "jaild/control/client.h"
#include "jaild/exec/command.h"
#include "jaild/report/say.h"
#include "jaild/stand_in.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool lists(json_t *rules, const char *text)
{
	size_t index;
	json_t *rule;
	json_array_foreach(rules, index, rule)
		if (strcmp(json_string_value(rule) ?: "", text) == 0)
			return true;
	return false;
}

/* A command has the rules of its jail. Whoever sets JAILD_DENY counts on it, so it must not be passed over. */
static int check_denials(struct options *options, struct fault *fault)
{
	const struct ruleset *wanted = &options->settings.policy.deny;
	if (variables_read_denials(&options->settings, fault) < 0)
		return -EINVAL;
	if (!wanted->count)
		return 0;
	int control = control_connect(options->name, false, fault);
	json_auto_t *status = control_fetch(&control, &(struct message){ MSG_STATUS }, fault);
	if (!status)
		return -EIO;
	for (size_t i = 0; i < wanted->count; i++) {
		const char *rule = wanted->entries[i].rule.text;
		if (lists(json_object_get(status, "deny"), rule) ||
		    lists(json_object_get(status, "deny_quietly"), rule))
			continue;
		char remedy[FAULT_TEXT_MAX];
		snprintf(remedy, sizeof(remedy), "unsetting it, or adding the rule with jaild deny %s", options->name);
		return fault_set(fault, 0, remedy, "JAILD_DENY has %s, which is no rule of the jail %s", rule,
		                 options->name);
	}
	return 0;
}

int exec_main(struct options *options)
{
	if (!options->operand_count)
		return say_usage("no command to run", "jaild exec NAME -- COMMAND [ARG...]");
	struct fault fault;
	struct exec_request request = { options->operands, options->keep_fds, options->keep_fd_count,
		                        .has_terminal = true };
	int control = check_denials(options, &fault) ?: control_connect(options->name, false, &fault);
	return control < 0 ? say_fault(&fault) : stand_in_end(exec_command(&control, &request));
}
