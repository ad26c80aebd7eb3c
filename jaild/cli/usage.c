#include "jaild/cli/usage.h"

#include <stdio.h>
#include <string.h>

enum {
	HELP_COLUMN = 28,
};

/* In the order in which they are shown. options.c says which commands take which. */
static const struct {
	const char *spelling, *help;
} options[] = {
	{ "-a, --allow RULE", "localhost:5432, localhost:8000-8099, example.com:443,\n"
	                      "*.example.com, 10.0.0.0/8, unix:/run/app.sock,\n"
	                      "udp:localhost:8125, unixgram:* (syslog and the like)" },
	{ "-d, --deny RULE", "beats any allow rule" },
	{ "--deny-quietly RULE", "the same, with no line and no --on-deny" },
	{ "--allow-request RULE", "allow a host only these requests: 'FETCH example.com'\n"
	                          "(downloads only), 'GET,POST example.com/api/**'" },
	{ "--deny-request RULE", "deny these requests, whatever allows them" },
	{ "--secret NAME[@HOSTS]", "the variable holds a stand-in inside; only these\n"
	                           "hosts get its value (see man jaild-secrets)" },
	{ "--check-tls-name", "check the host in a TLS hello or HTTP request on every\n"
	                      "port, and deny a hello that names none" },
	{ "--no-check-tls-name", "do not check it, even on ports 80 and 443" },
	{ "-c, --config FILE", "take rules from a settings file" },
	{ "-p, --publish PORT", "reach a server inside from the host: 3000,\n"
	                        "[ADDR:]HOST_PORT[:JAIL_PORT] or [ADDR:]FIRST-LAST" },
	{ "--confine-files", "only the working folder and TMPDIR are writable" },
	{ "--no-confine-files", "confine no files, even if a settings file has rules" },
	{ "--private-caches", "let tools write to private copies of their caches;\n"
	                      "implies --confine-files. Default for jaild agent" },
	{ "--no-private-caches", "keep those caches read-only" },
	{ "--allow-write PATH", "also this path or pattern; like the next three, it\n"
	                        "implies --confine-files" },
	{ "--deny-write PATH", "beats any --allow-write" },
	{ "--deny-read PATH", "hide this path" },
	{ "--allow-read PATH", "but not this one below it" },
	{ "--on-deny MODE", "report (default); fail: exit 123 afterwards;\n"
	                    "kill: end the jail at once and exit 123;\n"
	                    "ask: wait for an answer from jaild watch" },
	{ "--report-to WHOM", "whose stderr gets denial lines: jaild (default), or\n"
	                      "caller, the process that was denied" },
	{ "--log FILE", "append a JSON line for each attempt to leave;\n"
	                "- is standard output" },
	{ "--learn FILE", "do not enforce; write the settings that the run needs" },
	{ "-q, --quiet", "print no denial lines" },
	{ "--hide-host-ports", "deny an unlisted localhost port even if it is unused" },
	{ "--proxy-env", "point HTTP_PROXY and the like at jaild's own proxy" },
	{ "--no-proxy-env", "set none of them (default)" },
	{ "--upstream-proxy URL", "go out through this HTTP proxy" },
	{ "--user USER[:GROUP]", "run the command as that user (needs root)" },
	{ "--direct", "hand localhost connections over instead of relaying" },
	{ "--no-polling", "spend no idle core on answering sooner" },
	{ "--name NAME", "name the jail, so that it can be addressed" },
	{ "--keep-fd N", "let the command inherit socket N" },
	{ "--if-jailed MODE", "inside a jail: fail (default), or run the command\n"
	                      "under that jail's rules" },
	{ "--wait SECONDS", "try again for so long while it is down" },
	{ "--yes", "trust all that is listed, without a question" },
	{ "--forget", "drop what is kept for this folder" },
	{ "--save", "also for each later jaild agent in the jail's folder" },
	{ "--json", "print JSON" },
	{ "-h, --help", "print this" },
};

static void print_option(const char *spelling, const char *help)
{
	int column = printf("  %s%s", spelling[1] == '-' ? "    " : "", spelling);
	for (const char *line = help, *end; *line; line = end + (*end == '\n'), column = 0) {
		end = strchrnul(line, '\n');
		printf("%*s%.*s\n", HELP_COLUMN - column, "", (int)(end - line), line);
	}
}

static void print_options(enum command command)
{
	for (size_t i = 0; i < COUNT(options); i++) {
		char name[HELP_COLUMN];
		const char *start = strstr(options[i].spelling, "--") + strlen("--");
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(start, " "), start);
		if (options_form(command, name) != OPTION_UNKNOWN)
			print_option(options[i].spelling, options[i].help);
	}
}

void usage_print(const struct command_entry *command)
{
	printf("usage: jaild %s%s\n%s\n\n", command->name, command->arguments, command->summary);
	print_options(command->kind);
	printf("\n%sMore: man %s\n", command->notes ?: "", command->manual);
}

void usage_print_overview(const struct command_entry *commands)
{
	puts("jaild runs a command with no network but what you allow. For example:\n"
	     "  jaild run -a localhost:5432 --allow example.com:443 -- make test\n"
	     "  jaild probe --wait 30 localhost:5432\n");
	for (const struct command_entry *command = commands; command->name; command++)
		printf("  jaild %-8s %s\n", command->name, command->summary);
	puts("jaild COMMAND --help lists a command's options; jaild --version, the release.\n"
	     "More: man jaild, jaild-{agent,files,jails,policy,secrets}");
}
