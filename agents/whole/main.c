/*
 * jaild agent, for an agent that has a row in table.c: runs all of it in one named jail, as `jaild run` would.
 *
 * The agent and its commands share that jail, so whatever the agent may reach or read, they may too. Its key is a
 * secret, and so neither holds it. A denial goes to the stderr of the process that met it, where the model reads it.
 */
#include "agents/commands.h"
#include "agents/start.h"
#include "agents/summary.h"
#include "agents/url.h"
#include "agents/whole/folders.h"
#include "jaild/front_end.h"
#include "jaild/report/say.h"
#include "policy/settings/load.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int add_rules(struct settings *settings, bool allows, const char *words, struct fault *fault)
{
	struct ruleset *set = allows ? &settings->policy.allow : &settings->policy.deny;
	for (struct bytes rest = bytes_of(words ?: ""), rule; bytes_word(&rest, " ", &rule);) {
		if ((allows ? settings_allow : settings_deny_quietly)(settings, rule, fault) < 0)
			return -EINVAL;
		set->entries[set->count - 1].rule.file = &agent_table_source;
	}
	return 0;
}

static int read_network(const struct whole_agent *agent, struct options *options, struct fault *fault)
{
	struct settings *settings = &options->settings;
	char host[DESTINATION_TEXT_MAX];
	struct url url;
	int result =
	        add_rules(settings, true, agent->hosts, fault) ?: add_rules(settings, false, agent->telemetry, fault);
	for (const char *const *variable = agent->urls; *variable; variable++)
		if (url_parse(getenv(*variable) ?: "", "http", &url)) /* the agent itself complains of anything else */
			result = result ?: add_rules(settings, true, url_format_host(&url, host), fault);
	for (size_t i = 0; i < options->agent_config_count; i++)
		result = result ?: settings_load(settings, options->agent_configs[i], fault);
	return result;
}

static int make_command(const struct whole_agent *agent, struct options *options, struct fault *fault)
{
	char **command = calloc((size_t)options->operand_count + AGENT_LIST_MAX, sizeof(*command)), **end = command;
	if (!command)
		return fault_no_memory(fault);
	*end++ = options->operands[0];
	for (const char *const *argument = agent->arguments; *argument; argument++)
		*end++ = (char *)*argument;
	for (char **argument = options->operands + 1; *argument; argument++)
		*end++ = *argument;
	options->operands = command;
	options->operand_count = (int)(end - command);
	for (const struct agent_variable *variable = agent->variables; variable->name; variable++)
		if (setenv(variable->name, variable->value, 1) < 0)
			return fault_no_memory(fault);
	return 0;
}

/* Returns the jail's listener. -q is for the user's screen, and the model must still read each denial. */
static int prepare(const struct whole_agent *agent, struct options *options, struct fault *fault)
{
	AUTO_FREE char *work = getcwd(NULL, 0);
	int listener = work ? agent_claim_name(options, work, 0, fault)
	                    : fault_set(fault, errno, NULL, "cannot find the working folder");
	if (listener < 0)
		return listener;
	int result = read_network(agent, options, fault) ?: agent_settle(options, work, fault);
	result = result ?: agent_folders_prepare(agent, options, fault);
	result = result ?: agent_survey(options, fault) ?: agent_folders_add(agent, options, fault);
	if (result < 0 || make_command(agent, options, fault) < 0)
		return -EINVAL;
	AUTO_FREE char *summary = agent_summary_make(options, "the agent and its commands run");
	if (!summary)
		return fault_no_memory(fault);
	fputs(summary, stderr);
	options->quiet = false;
	options->reports_to_caller = true;
	return listener;
}

int agent_main(struct options *options)
{
	if (!options->operand_count)
		return say_usage("no agent to run", "jaild agent -- claude, codex, gemini or opencode");
	const struct whole_agent *agent = whole_agent_find(options->operands[0]);
	if (!agent)
		return claude_main(options);
	struct fault fault;
	int listener = prepare(agent, options, &fault);
	if (listener >= 0)
		return run_in_new_jail(options, listener);
	say_warnings(&options->settings.warnings); /* one of them may explain the fault */
	return say_fault(&fault);
}
