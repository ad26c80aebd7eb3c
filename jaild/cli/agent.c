/*
 * jaild agent: stands in for Claude Code's own sandbox.
 *
 * The agent runs outside, with its sandbox off and jaild as its shell prefix (agent/prefix.h). The prefix runs each
 * command in one named jail, whose rules come from the agent's settings.
 */
#include "jaild/agent/escapes.h"
#include "jaild/agent/overrides.h"
#include "jaild/agent/own_commands.h"
#include "jaild/agent/prefix.h"
#include "jaild/agent/rules.h"
#include "jaild/agent/summary.h"
#include "jaild/agent/supervise.h"
#include "jaild/cli/commands.h"
#include "jaild/control/address.h"
#include "jaild/report/say.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	STEM_MAX = 40,
	NAMESAKES_MAX = 1000,
};

struct agent {
	struct agent_arguments arguments;
	struct sources sources;
	char name[JAIL_NAME_MAX + 1];
	char *overrides, *own_commands;
	struct detached jail;
};

/* The folder's name, as far as a jail's can hold it. */
static void make_stem(const char *work, char out[STEM_MAX + 1])
{
	size_t length = 0;
	for (const char *at = strrchr(work, '/') + 1; *at && length < STEM_MAX; at++)
		if (isalnum((unsigned char)*at) || (length && strchr("._-", *at)))
			out[length++] = *at;
	snprintf(out + length, STEM_MAX + 1 - length, "%s", length ? "" : "claude");
}

static int claim_name(struct agent *agent, struct options *options, struct fault *fault)
{
	if (options->name)
		return address_claim(options->name, getpid(), fault);
	char stem[STEM_MAX + 1];
	make_stem(agent->sources.work, stem);
	options->name = agent->name;
	int result = -EADDRINUSE;
	for (int number = 1; result == -EADDRINUSE && number <= NAMESAKES_MAX; number++) {
		snprintf(agent->name, sizeof(agent->name), number == 1 ? "%s" : "%s-%d", stem, number);
		result = address_claim(agent->name, getpid(), fault);
	}
	return result;
}

static int make_texts(struct agent *agent, const char *prefix, struct fault *fault)
{
	json_auto_t *own_commands = own_commands_find(&agent->sources);
	if (!(agent->own_commands = json_dumps(own_commands, JSON_COMPACT)))
		return fault_no_memory(fault);
	return (agent->overrides = overrides_make(&agent->sources, &agent->arguments, prefix, fault)) ? 0 : -EINVAL;
}

static int start_jail(struct agent *agent, struct options *options, const char *prefix, struct fault *fault)
{
	options->files.confines = true;
	int result = agent_arguments_read(options->operands, &agent->arguments, fault);
	result = result
	                 ?: sources_find(&agent->sources, &agent->arguments, options->agent_configs,
	                                 options->agent_config_count, fault);
	result = result ?: escapes_refuse(&agent->sources, fault) ?: make_texts(agent, prefix, fault);
	result = result ?: agent_rules_load(&agent->sources, &agent->arguments, options, fault);
	int listener = result ?: claim_name(agent, options, fault);
	result = listener < 0 ? listener : options_settle(options, fault);
	say_warnings(&options->settings.warnings);
	return result ?: detached_start(&agent->jail, options, &listener, agent->own_commands, fault);
}

int agent_main(struct options *options)
{
	static struct agent agent;
	if (!options->operand_count)
		return say_usage("no agent to run", "jaild agent -- claude");
	struct fault fault;
	char prefix[PREFIX_PATH_MAX];
	if (start_jail(&agent, options, prefix_path(getpid(), prefix), &fault) < 0)
		return say_fault(&fault);
	if (!options->quiet)
		agent_summary_print(&agent.sources, options);
	if (setenv(PREFIX_VARIABLE, prefix, 1) < 0 && fault_no_memory(&fault) < 0)
		return say_fault(&fault);
	return agent_supervise(agent_arguments_with(&agent.arguments, agent.overrides), &agent.jail);
}
