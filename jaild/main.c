/* Chooses what this program is: one of jaild's commands, jaild-shell, or an agent's prefix or hook. */
#include "agents/claude/hook.h"
#include "agents/claude/prefix.h"
#include "agents/claude/server.h"
#include "agents/commands.h"
#include "ci/shell.h"
#include "common/text.h"
#include "common/wipe.h"
#include "gate/setup/saved_state.h"
#include "jaild/cli/commands.h"
#include "jaild/cli/usage.h"
#include "jaild/report/say.h"
#include "policy/lookalike.h"

#include <errno.h>
#include <nss.h>
#include <stdio.h>
#include <string.h>

#define VARIABLES "JAILD_ALLOW, JAILD_DENY, JAILD_CONFIG and JAILD_PUBLISH merge with the options.\n"
#define LIVE_RULES "A rule is as for --allow, or is write:PATH or read:PATH.\n"
#define STATUSES "Exit status: the command's own; 123 denied; 125 jaild failed; 126 cannot run;\n127 not found.\n"

static const struct command_entry commands[] = {
	{ "run", COMMAND_RUN, run_main, " [OPTION...] [--] COMMAND [ARG...]",
	  "runs COMMAND with no network but what the rules allow", "jaild, jaild-policy, jaild-files",
	  VARIABLES "JAILD_IF_JAILED is the default for --if-jailed.\n" STATUSES },
	{ "agent", COMMAND_AGENT, agent_main, " [OPTION...] [--] AGENT [ARG...]",
	  "jails a coding agent: claude, codex, gemini or opencode", "jaild-agent",
	  "--confine-files is always on.\n" VARIABLES "For claude, so do the rules in its own settings.\n" },
	{ "trust", COMMAND_TRUST, trust_main, " [--yes] [--forget]",
	  "shows what this project's settings ask for; keeps your answer", "jaild-agent" },
	{ "saved", COMMAND_SAVED, saved_main, " [--forget [RULE...]]",
	  "prints the rules that are saved for this folder, or drops them", "jaild-jails" },
	{ "probe", COMMAND_PROBE, probe_main, " [--wait SECONDS] HOST:PORT|unix:PATH",
	  "connects once; prints up, down or denied; exits 0, 1 or 123", "jaild" },
	{ "check", COMMAND_CHECK, check_main, " [OPTION...] [DESTINATION...]",
	  "prints the merged rules, or the verdict on each destination", "jaild, jaild-policy, jaild-files",
	  "A destination is HOST:PORT, udp:HOST:PORT, unix:PATH, unixgram:*, read:PATH or\n"
	  "write:PATH. It exits 123 if one is denied.\n"
	  "JAILD_ALLOW, JAILD_DENY and JAILD_CONFIG merge with the options.\n" },
	{ "doctor", COMMAND_PLAIN, doctor_main, "", "says whether a jail can start here and, if not, the fix",
	  "jaild" },
	{ "start", COMMAND_START, start_main, " NAME [OPTION...]",
	  "opens a named jail, which lives until it is stopped", "jaild-jails", VARIABLES },
	{ "exec", COMMAND_EXEC, exec_main, " NAME [--keep-fd N] [--] COMMAND [ARG...]",
	  "runs COMMAND in a named jail; what that leaves running stays", "jaild-jails", STATUSES },
	{ "stop", COMMAND_PLAIN, stop_main, " NAME", "ends all that runs in a named jail", "jaild-jails" },
	{ "list", COMMAND_SHOWS, list_main, " [--json]", "prints your named jails", "jaild-jails" },
	{ "status", COMMAND_SHOWS, status_main, " [--json] [NAME]",
	  "prints a jail's rules, recent denials and open connections", "jaild-jails",
	  "Inside a jail, with no NAME, it prints that jail's rules.\n" },
	{ "allow", COMMAND_CHANGE, allow_main, " [--save] NAME RULE...", "adds allow rules to a jail while it runs",
	  "jaild-jails, jaild-policy", LIVE_RULES },
	{ "deny", COMMAND_CHANGE, deny_main, " [--save] NAME RULE...",
	  "adds deny rules, and cuts the connections that they cover", "jaild-jails, jaild-policy", LIVE_RULES },
	{ "forget", COMMAND_CHANGE, forget_main, " [--save] NAME RULE...",
	  "takes rules back, and cuts what is no longer allowed", "jaild-jails", LIVE_RULES },
	{ "publish", COMMAND_CHANGE, publish_main, " [--save] NAME [ADDR:]HOST_PORT[:JAIL_PORT]",
	  "opens a port of the host to a server inside", "jaild-jails", "It also takes a range, such as 3000-9999.\n" },
	{ "watch", COMMAND_SHOWS, watch_main, " [--json] NAME",
	  "shows attempts as they happen, and answers --on-deny ask", "jaild-jails" },
	{ NULL },
};

static int finish_output(void)
{
	struct fault fault;
	if (fflush(stdout) != EOF && !ferror(stdout))
		return EXIT_SUCCESS;
	fault_set(&fault, errno, NULL, "cannot write");
	return say_fault(&fault);
}

static int refuse(const char *word)
{
	struct fault fault;
	if (word && lookalike_refuse(bytes_of(word), &fault) < 0)
		return say_fault(&fault);
	struct nearest nearest = { .to = word ?: "" };
	for (const struct command_entry *command = commands; command->name; command++)
		nearest_consider(&nearest, command->name);
	char remedy[128] = "jaild run [OPTION...] -- COMMAND [ARG...], or jaild --help";
	if (nearest_is_close(&nearest))
		snprintf(remedy, sizeof(remedy), "jaild %s, or jaild --help", nearest.best);
	if (word)
		fault_set(&fault, 0, remedy, "'%s' is not one of jaild's commands", word);
	else
		fault_set(&fault, 0, remedy, "no command given");
	return say_fault(&fault);
}

/* A static binary runs in foreign images, whose name-service modules it must not load. */
static void keep_to_built_in_lookups(void)
{
	static const char *const sources[][2] = {
		{ "passwd", "files" },
		{ "group", "files" },
		{ "initgroups", "files" },
		{ "hosts", "files dns" },
	};
	for (size_t i = 0; i < COUNT(sources); i++)
		__nss_configure_lookup(sources[i][0], sources[i][1]);
}

static int run_command(const struct command_entry *command, int argc, char **argv)
{
	static struct options options;
	struct fault fault;
	int result = options_parse(&options, command->kind, argc, argv, &fault);
	say_warnings(&options.settings.warnings); /* one of them may explain the fault */
	if (result < 0)
		return say_fault(&fault);
	if (options.help) {
		usage_print(command);
		return finish_output();
	}
	int status = command->main(&options);
	return finish_output() ?: status;
}

int main(int argc, char **argv)
{
	saved_state_guard_streams();
	json_set_alloc_funcs(malloc, free_wiped);
	if (JAILD_STATIC)
		keep_to_built_in_lookups();
	if (shell_is_named_by(argv[0]))
		return shell_main(argc, argv);
	if (argc < 2)
		return refuse(NULL);
	if (argc == 2 && prefix_agent_in(argv[0]))
		return prefix_main(prefix_agent_in(argv[0]), argv[1]);
	if (argc == 3 && prefix_agent_in(argv[0]))
		return strcmp(argv[1], SERVER_WORD) == 0 ? server_main(prefix_agent_in(argv[0]))
		                                         : hook_main(prefix_agent_in(argv[0]), argv[2]);
	for (const struct command_entry *command = commands; command->name; command++)
		if (strcmp(argv[1], command->name) == 0)
			return run_command(command, argc - 1, argv + 1);
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
		usage_print_overview(commands);
	else if (strcmp(argv[1], "--version") == 0)
		puts("jaild " JAILD_VERSION);
	else
		return refuse(argv[1]);
	return finish_output();
}
