#include "common/text.h"
#include "gate/setup/saved_state.h"
#include "jaild/agent/prefix.h"
#include "jaild/ci/shell.h"
#include "jaild/cli/commands.h"
#include "jaild/cli/usage.h"
#include "jaild/report/say.h"
#include "policy/lookalike.h"

#include <errno.h>
#include <nss.h>
#include <stdio.h>
#include <string.h>

static const struct {
	const char *name;
	enum command command;
	int (*main)(struct options *options);
} commands[] = {
	{ "run", COMMAND_RUN, run_main },         { "probe", COMMAND_PROBE, probe_main },
	{ "check", COMMAND_CHECK, check_main },   { "doctor", COMMAND_PLAIN, doctor_main },
	{ "agent", COMMAND_AGENT, agent_main },   { "start", COMMAND_START, start_main },
	{ "exec", COMMAND_EXEC, exec_main },      { "stop", COMMAND_PLAIN, stop_main },
	{ "list", COMMAND_SHOWS, list_main },     { "status", COMMAND_SHOWS, status_main },
	{ "allow", COMMAND_PLAIN, allow_main },   { "deny", COMMAND_PLAIN, deny_main },
	{ "forget", COMMAND_PLAIN, forget_main }, { "publish", COMMAND_PLAIN, publish_main },
	{ "watch", COMMAND_SHOWS, watch_main },
};

static int print(const char *text)
{
	struct fault fault;
	if (fputs(text, stdout) != EOF && fflush(stdout) != EOF && !ferror(stdout))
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
	for (size_t i = 0; i < COUNT(commands); i++)
		nearest_consider(&nearest, commands[i].name);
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

int main(int argc, char **argv)
{
	static struct options options;
	struct fault fault;
	saved_state_guard_streams();
	if (JAILD_STATIC)
		keep_to_built_in_lookups();
	if (shell_is_named_by(argv[0]))
		return shell_main(argc, argv);
	if (argc < 2)
		return refuse(NULL);
	if (argc == 2 && prefix_agent_in(argv[0]))
		return prefix_main(prefix_agent_in(argv[0]), argv[1]);
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
		return print(usage);
	if (strcmp(argv[1], "--version") == 0)
		return print("jaild " JAILD_VERSION "\n");
	for (size_t i = 0; i < COUNT(commands); i++) {
		if (strcmp(argv[1], commands[i].name) != 0)
			continue;
		int result = options_parse(&options, commands[i].command, argc - 1, argv + 1, &fault);
		say_warnings(&options.settings.warnings); /* one of them may explain the fault */
		if (result < 0)
			return say_fault(&fault);
		if (options.help)
			return print(usage);
		if (options.settings.confines_files && !options.files.confines && !options.quiet)
			say("jaild confines only the network: the settings' filesystem and credentials sections have "
			    "no effect without --confine-files");
		int status = commands[i].main(&options);
		return print("") ?: status;
	}
	return refuse(argv[1]);
}
