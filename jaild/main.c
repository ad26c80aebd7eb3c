#include "common/text.h"
#include "jaild/commands.h"
#include "jaild/heritage.h"
#include "jaild/say.h"

#include <errno.h>
#include <nss.h>
#include <stdio.h>
#include <string.h>

static const char usage[] = "usage: jaild run [OPTION...] [--] COMMAND [ARG...]\n"
                            "       jaild probe [--wait SECONDS] HOST:PORT|unix:PATH\n"
                            "       jaild check [-a|-d|-c ...] [HOST:PORT|unix:PATH ...]\n"
                            "       jaild doctor\n"
                            "       jaild --help | --version\n"
                            "\n"
                            "run     runs COMMAND with no network but what the rules allow\n"
                            "probe   connects once; prints up, down or denied; exits 0, 1 or 123\n"
                            "check   prints the merged rules, or the verdict on each destination\n"
                            "doctor  says whether a jail can start here and, if not, the fix\n"
                            "\n"
                            "Options of run:\n"
                            "  -a, --allow RULE          localhost:5432, localhost:8000-8099, example.com:443,\n"
                            "                            *.example.com, 10.0.0.0/8, unix:/run/app.sock\n"
                            "  -d, --deny RULE           beats any allow rule\n"
                            "  -c, --config FILE         take rules from a settings file\n"
                            "  -p, --publish [ADDR:]HOST_PORT[:JAIL_PORT]\n"
                            "                            reach a server inside from the host\n"
                            "      --on-deny MODE        report (default); fail: exit 123 afterwards;\n"
                            "                            kill: end the jail at once and exit 123\n"
                            "      --log FILE            append a JSON line for each attempt to leave\n"
                            "      --learn FILE          do not enforce; write the settings that the run needs\n"
                            "  -q, --quiet               print no denial lines\n"
                            "      --hide-host-ports     deny an unlisted localhost port even if it is unused\n"
                            "      --no-proxy-env        set no proxy variables inside\n"
                            "      --upstream-proxy URL  go out through this HTTP proxy\n"
                            "      --keep-fd N           let the command inherit socket N\n"
                            "      --user USER[:GROUP]   run the command as that user (needs root)\n"
                            "      --direct              hand localhost connections over instead of relaying\n"
                            "\n"
                            "JAILD_ALLOW, JAILD_DENY and JAILD_CONFIG merge with the options.\n"
                            "Exit status: the command's own; 123 denied; 125 jaild failed; 126 cannot run;\n"
                            "127 not found. More: man jaild, man jaild-policy\n";

static const struct {
	const char *name;
	enum command command;
	int (*main)(struct options *options);
} commands[] = {
	{ "run", COMMAND_RUN, run_main },
	{ "probe", COMMAND_PROBE, probe_main },
	{ "check", COMMAND_CHECK, check_main },
	{ "doctor", COMMAND_DOCTOR, doctor_main },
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
	heritage_guard_streams();
	if (JAILD_STATIC)
		keep_to_built_in_lookups();
	if (argc < 2)
		return refuse(NULL);
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
		return print(usage);
	if (strcmp(argv[1], "--version") == 0)
		return print("jaild " JAILD_VERSION "\n");
	for (size_t i = 0; i < COUNT(commands); i++) {
		if (strcmp(argv[1], commands[i].name) != 0)
			continue;
		if (options_parse(&options, commands[i].command, argc - 1, argv + 1, &fault) < 0)
			return say_fault(&fault);
		if (options.help)
			return print(usage);
		if (options.settings.confines_files)
			say("jaild confines only the network: the settings' filesystem and credentials sections have "
			    "no effect");
		int status = commands[i].main(&options);
		return print("") ?: status;
	}
	return refuse(argv[1]);
}
