#include "common/text.h"
#include "jaild/commands.h"
#include "jaild/heritage.h"
#include "jaild/say.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
        "usage: jaild run [OPTION...] [--] COMMAND [ARG...]\n"
        "       jaild --help | --version\n"
        "\n"
        "run: runs COMMAND with no network but what the rules allow\n"
        "  -a, --allow RULE           localhost:5432, localhost:8000-8099, localhost\n"
        "  -d, --deny RULE            beats any allow rule\n"
        "  -q, --quiet                print no denial lines\n"
        "      --hide-host-ports      deny an unlisted localhost port even if nothing listens there\n"
        "      --keep-fd N            let the command inherit socket N\n"
        "\n"
        "Exit status: the command's own; 125 jaild failed; 126 cannot run; 127 not found.\n"
        "More: man jaild\n";

static const struct {
	const char *name;
	enum command command;
	int (*main)(struct options *options);
} commands[] = {
	{ "run", COMMAND_RUN, run_main },
};

static int print(const char *text)
{
	struct fault fault;
	if (fputs(text, stdout) != EOF && fflush(stdout) != EOF)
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

int main(int argc, char **argv)
{
	static struct options options;
	struct fault fault;
	heritage_guard_streams();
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
		return options.help ? print(usage) : commands[i].main(&options);
	}
	return refuse(argv[1]);
}
