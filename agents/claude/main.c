/*
 * jaild agent -- claude: stands in for Claude Code's own sandbox.
 *
 * The agent runs outside, with its sandbox off and jaild as its shell prefix (prefix.h). The prefix runs each
 * command in one named jail, whose rules come from the agent's settings.
 */
#include "agents/answers.h"
#include "agents/claude/escapes.h"
#include "agents/claude/followed_settings.h"
#include "agents/claude/overrides.h"
#include "agents/claude/own_commands.h"
#include "agents/claude/prefix.h"
#include "agents/claude/release.h"
#include "agents/claude/rules.h"
#include "agents/claude/server.h"
#include "agents/claude/skill_guard.h"
#include "agents/commands.h"
#include "agents/question.h"
#include "agents/start.h"
#include "agents/summary.h"
#include "common/fd.h"
#include "common/wipe.h"
#include "jaild/front_end.h"
#include "jaild/report/say.h"
#include "policy/files/claude_folder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct agent {
	struct agent_arguments arguments;
	struct sources sources;
	struct agent_session session;
	struct followed_settings followed;
	char *summary;
	char *server; /* for --mcp-config; NULL if jaild may add none */
	char *overrides;
	int overrides_file; /* -1 unless the user's settings came from a file */
	struct detached *jail;
};

static int before_command(void *owner, const struct changes *jail, struct fault *fault)
{
	struct agent *agent = owner;
	return followed_settings_catch_up(&agent->followed, jail, fault);
}

/* jansson wipes what it frees: see main(). */
static void wipe_settings(void *owner)
{
	struct agent *agent = owner;
	for (size_t i = 0; i < agent->sources.count; i++)
		json_object_clear(agent->sources.items[i].root);
	for (size_t i = 0; i < agent->followed.count; i++)
		json_object_clear(agent->followed.files[i].source.root);
	text_wipe(agent->overrides);
}

static int make_session(struct agent *agent, const struct options *options, struct fault *fault)
{
	const struct sources *sources = &agent->sources;
	bool has_users = agent_arguments_want(&agent->arguments, "user");
	agent->session = (struct agent_session){ own_commands_find(sources), before_command, wipe_settings, agent,
		                                 CLAUDE_SKILLS };
	if (skill_guard_add_facts(agent->session.facts, sources->checked_skills,
	                          has_users ? sources->claude_home : NULL) < 0)
		return fault_no_memory(fault);
	return followed_settings_start(&agent->followed, sources, &options->files.rules, fault);
}

/* The prefix runs it outside, as it does the user's own servers. */
static int add_server(struct agent *agent, struct options *options, const char *prefix, struct fault *fault)
{
	if (!server_is_permitted(&agent->sources)) {
		warnings_add(&options->settings.warnings,
		             "managed settings keep jaild from adding an MCP server, so it cannot ask you in claude's "
		             "screen; use jaild allow %s RULE",
		             options->name);
		return 0;
	}
	json_auto_t *server = server_describe(prefix);
	agent->session.expects_attendant = !agent->arguments.prints && isatty(STDOUT_FILENO);
	own_commands_add_servers(agent->session.facts, server);
	return (agent->server = json_dumps(server, JSON_COMPACT)) ? 0 : fault_no_memory(fault);
}

/* -q is for the user's screen. The model must still read each denial in its command's output. */
static int add_summary(struct agent *agent, struct options *options, struct fault *fault)
{
	release_warn_if_newer(agent->sources.work, options->operands[0], &options->settings.warnings);
	const char *summary = agent->summary = agent_summary_make(options, "claude's shell commands run");
	json_t *facts = json_pack("{s:s%, s:s, s:b, s:b, s:b}", "summary", summary,
	                          summary && *summary ? strlen(summary) - 1 : 0, "name", options->name, "can_ask",
	                          agent->server != NULL, "has_screen", agent->session.expects_attendant, "is_quiet",
	                          options->quiet);
	options->quiet = false;
	return json_object_update_new(agent->session.facts, facts) < 0 ? fault_no_memory(fault) : 0;
}

static int make_overrides(struct agent *agent, const struct options *options, const char *prefix, struct fault *fault)
{
	if (!(agent->overrides = overrides_make(options, &agent->arguments, prefix, fault)))
		return -EINVAL;
	if (!agent->arguments.settings_path)
		return 0;
	/* What the file holds may be secret, and a command line shows in ps. */
	AUTO_WIPE char *text = agent->overrides;
	if ((agent->overrides_file = fd_of_bytes(text, strlen(text))) < 0)
		return fault_set(fault, -agent->overrides_file, NULL, "cannot add to claude's --settings");
	return asprintf(&agent->overrides, "/proc/%d/fd/%d", getpid(), agent->overrides_file) < 0
	               ? fault_no_memory(fault)
	               : 0;
}

/* Earlier answers stay, also to what is not asked today, so that going back to a branch needs no question. */
static int ask_about_news(const struct agent *agent, const struct options *options, json_t *answers,
                          struct fault *fault)
{
	json_auto_t *requests = agent_rules_find_requests(&agent->sources, options, fault);
	if (!requests)
		return -EINVAL;
	question_drop_answered(requests, answers);
	if (!json_object_size(requests))
		return 0;
	question_show(stderr, requests, NULL);
	int answer = question_ask();
	return answer < 0 ? 0 : question_answer(requests, answer, answers, fault) ?: answers_save(agent->sources.work, answers, fault);
}

static int start_jail(struct agent *agent, struct options *options, const char *prefix, struct fault *fault)
{
	if (agent_arguments_read(options->operands, &agent->arguments, fault) < 0 ||
	    sources_find(&agent->sources, &agent->arguments, options->agent_configs, options->agent_config_count,
	                 fault) < 0 ||
	    escapes_refuse(&agent->sources, fault) < 0)
		return -EINVAL;
	json_auto_t *answers = answers_load(agent->sources.work, fault);
	if (!answers || (question_can_ask() && ask_about_news(agent, options, answers, fault) < 0))
		return -EINVAL;
	int listener = agent_claim_name(options, agent->sources.work, getpid(), fault);
	int result =
	        listener < 0 ? listener : agent_rules_load(&agent->sources, &agent->arguments, options, answers, fault);
	result = result ?: make_session(agent, options, fault) ?: make_overrides(agent, options, prefix, fault);
	result = result ?: add_server(agent, options, prefix, fault) ?: add_summary(agent, options, fault);
	if (result == 0 && (agent->jail = agent_jail_start(options, &listener, &agent->session, fault)))
		return 0;
	say_warnings(&options->settings.warnings); /* one of them may explain the fault */
	return -EIO;
}

int claude_main(struct options *options)
{
	static struct agent agent = { .overrides_file = -1 };
	struct fault fault;
	char prefix[PREFIX_PATH_MAX];
	if (start_jail(&agent, options, prefix_path(getpid(), prefix), &fault) < 0)
		return say_fault(&fault);
	fputs(agent.summary, stderr);
	if (setenv(PREFIX_VARIABLE, prefix, 1) < 0 && fault_no_memory(&fault) < 0)
		return say_fault(&fault);
	return agent_jail_supervise(agent.jail, agent_arguments_with(&agent.arguments, agent.overrides, agent.server),
	                            agent.overrides_file);
}
