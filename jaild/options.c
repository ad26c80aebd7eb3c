#include "jaild/options.h"

#include "common/text.h"
#include "jaild/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#define POLICY_COMMANDS (COMMAND_RUN | COMMAND_CHECK)
#define SWITCH(field) .flag = offsetof(struct options, field)

struct option_rule {
	const char *name;
	char letter;
	unsigned commands;
	const char *example; /* of its value; NULL for a switch */
	int (*take)(struct options *options, const char *value, struct fault *fault);
	size_t flag; /* where the bool of a switch is */
};

static int take_allow(struct options *options, const char *value, struct fault *fault)
{
	return policy_add(&options->settings.policy.allow, bytes_of(value), fault);
}

static int take_deny(struct options *options, const char *value, struct fault *fault)
{
	return policy_add(&options->settings.policy.deny, bytes_of(value), fault);
}

static int take_config(struct options *options, const char *value, struct fault *fault)
{
	return settings_load(&options->settings, value, fault);
}

static int take_publish(struct options *options, const char *value, struct fault *fault)
{
	return publications_add(&options->settings.publications, bytes_of(value), fault);
}

static int take_upstream(struct options *options, const char *value, struct fault *fault)
{
	int result = parent_parse(bytes_of(value), &options->upstream, fault);
	/* Any process can read jaild's command line, those in the jail too. */
	const char *at = strrchr(value, '@'), *scheme = strstr(value, "://");
	const char *credentials = scheme && scheme < at ? scheme + strlen("://") : value;
	if (at)
		memset((char *)credentials, 'x', (size_t)(at - credentials));
	return result;
}

static int take_on_deny(struct options *options, const char *value, struct fault *fault)
{
	static const char *const modes[] = {
		[ON_DENY_REPORT] = "report", [ON_DENY_FAIL] = "fail", [ON_DENY_KILL] = "kill"
	};
	for (options->on_deny = 0; options->on_deny < COUNT(modes); options->on_deny++)
		if (strcmp(value, modes[options->on_deny]) == 0)
			return 0;
	return fault_set(fault, 0, "report, fail or kill", "'%s' is not a mode", value);
}

static int take_file(const char **file, const char *value, struct fault *fault)
{
	if (*file && strcmp(*file, value) != 0)
		return fault_set(fault, 0, "giving it once", "it names both '%s' and '%s'", *file, value);
	*file = value;
	return 0;
}

static int take_log(struct options *options, const char *value, struct fault *fault)
{
	return take_file(&options->log, value, fault);
}

static int take_learn(struct options *options, const char *value, struct fault *fault)
{
	return take_file(&options->learn, value, fault);
}

static int take_wait(struct options *options, const char *value, struct fault *fault)
{
	char *end;
	options->wait_seconds = strtod(value, &end);
	if (end == value || *end || value[strspn(value, "0123456789.")])
		return fault_set(fault, 0, "--wait 30", "'%s' is not a number of seconds", value);
	return 0;
}

static int take_user(struct options *options, const char *value, struct fault *fault)
{
	return account_find(value, &options->account, fault);
}

static int take_keep_fd(struct options *options, const char *value, struct fault *fault)
{
	uint64_t fd;
	if (!bytes_number(bytes_of(value), INT_MAX, &fd))
		return fault_set(fault, 0, "--keep-fd 3", "'%s' is not the number of a descriptor", value);
	int flags = fcntl((int)fd, F_GETFD);
	if (flags < 0 || flags & FD_CLOEXEC)
		return fault_set(fault, 0, "a descriptor that jaild inherits", "descriptor %s is not open", value);
	if (options->keep_fd_count == KEEP_FDS_MAX)
		return fault_set(fault, 0, NULL, "more than %d descriptors", KEEP_FDS_MAX);
	options->keep_fds[options->keep_fd_count++] = (int)fd;
	return 0;
}

static const struct option_rule rules[] = {
	{ "allow", 'a', POLICY_COMMANDS, "localhost:5432", take_allow },
	{ "deny", 'd', POLICY_COMMANDS, "localhost:22", take_deny },
	{ "config", 'c', POLICY_COMMANDS, ".claude/settings.json", take_config },
	{ "publish", 'p', COMMAND_RUN, "3000", take_publish },
	{ "upstream-proxy", 0, COMMAND_RUN, "http://proxy.example.com:3128", take_upstream },
	{ "no-proxy-env", 0, COMMAND_RUN, SWITCH(no_proxy_env) },
	{ "on-deny", 0, COMMAND_RUN, "kill", take_on_deny },
	{ "log", 0, COMMAND_RUN, "jaild.log", take_log },
	{ "learn", 0, COMMAND_RUN, "policy.json", take_learn },
	{ "wait", 0, COMMAND_PROBE, "30", take_wait },
	{ "user", 0, COMMAND_RUN, "1000:1000", take_user },
	{ "direct", 0, COMMAND_RUN, SWITCH(direct) },
	{ "quiet", 'q', COMMAND_RUN, SWITCH(quiet) },
	{ "hide-host-ports", 0, COMMAND_RUN, SWITCH(hide_host_ports) },
	{ "keep-fd", 0, COMMAND_RUN, "3", take_keep_fd },
	{ "help", 'h', ~0U, SWITCH(help) },
};

enum {
	FIRST_LONG = 256
}; /* getopt's value for rules[0]; no letter is as high */

static const struct option_rule *rule_of(int value)
{
	for (size_t i = 0; i < COUNT(rules); i++)
		if (value && (value == FIRST_LONG + (int)i || value == rules[i].letter))
			return &rules[i];
	return NULL;
}

static int refuse_unknown(enum command command, const char *command_name, const char *word, struct fault *fault)
{
	char typed[64], remedy[128];
	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);
	struct nearest nearest = { .to = typed + strspn(typed, "-") };
	for (size_t i = 0; i < COUNT(rules); i++)
		if (rules[i].commands & command)
			nearest_consider(&nearest, rules[i].name);
	if (nearest_is_close(&nearest))
		snprintf(remedy, sizeof(remedy), "--%s", nearest.best);
	else
		snprintf(remedy, sizeof(remedy), "jaild --help");
	return fault_set(fault, 0, remedy, "'jaild %s' has no option %s", command_name, typed);
}

static int refuse_value(const struct option_rule *rule, struct fault *fault)
{
	char remedy[128];
	snprintf(remedy, sizeof(remedy), "--%s %s", rule->name, rule->example ?: "alone");
	return fault_set(fault, 0, remedy, "--%s %s", rule->name, rule->example ? "needs a value" : "takes no value");
}

/* getopt accepts any unique prefix, and a later release could make a script's prefix ambiguous. */
static bool is_spelled_out(const struct option_rule *rule, const char *word)
{
	size_t length = strcspn(word + 2, "=");
	return length == strlen(rule->name) && strncmp(word + 2, rule->name, length) == 0;
}

static int parse_flags(struct options *options, enum command command, int argc, char **argv, struct fault *fault)
{
	struct option longs[COUNT(rules) + 1] = { 0 };
	/* Only `run` stops at its first operand: what follows is the command's. */
	char letters[2 * COUNT(rules) + sizeof("+:")], *end = stpcpy(letters, command == COMMAND_RUN ? "+:" : ":");
	for (size_t i = 0; i < COUNT(rules); i++) {
		longs[i] = (struct option){ rules[i].name, rules[i].example != NULL, NULL, FIRST_LONG + (int)i };
		if (rules[i].letter)
			end += sprintf(end, "%c%s", rules[i].letter, rules[i].example ? ":" : "");
	}
	for (int value; (value = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
		bool refused = value == '?' || value == ':';
		int key = refused ? optopt : value;
		const struct option_rule *rule = rule_of(key);
		bool value_is_apart = !refused && rule->example && optarg == argv[optind - 1];
		const char *word =
		        key && key < FIRST_LONG ? (char[]){ '-', (char)key, 0 } : argv[optind - 1 - value_is_apart];
		if (!rule || !(rule->commands & command) || (key >= FIRST_LONG && !is_spelled_out(rule, word)))
			return refuse_unknown(command, argv[0], word, fault);
		if (refused || (rule->example && strcmp(optarg, "--") == 0))
			return refuse_value(rule, fault);
		if (!rule->example)
			*((bool *)options + rule->flag) = true;
		else if (rule->take(options, optarg, fault) < 0)
			return fault_locate(fault, "--%s", rule->name);
	}
	options->operands = argv + optind;
	options->operand_count = argc - optind;
	return 0;
}

int options_parse(struct options *options, enum command command, int argc, char **argv, struct fault *fault)
{
	int result = parse_flags(options, command, argc, argv, fault);
	if (result < 0 || options->help || !(command & POLICY_COMMANDS))
		return result;
	struct settings *settings = &options->settings;
	bool has_upstream = options->upstream.at.port;
	settings->policy.learning = options->learn;
	result = environment_read_policy(settings, fault);
	if (result == 0 && has_upstream)
		settings->parent.plain = settings->parent.tunnels = options->upstream;
	if (result == 0 && command == COMMAND_RUN)
		result = environment_read_proxy(settings, has_upstream, fault);
	settings_seal(settings);
	return result;
}
