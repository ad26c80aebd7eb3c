#include "jaild/cli/options.h"

#include "common/fd.h"
#include "common/text.h"
#include "jaild/cli/stray_command.h"
#include "jaild/cli/variables.h"
#include "jaild/control/address.h"
#include "nsbridge/publish/host_ports.h"
#include "policy/lookalike.h"
#include "policy/saved_rules.h"
#include "policy/settings/load.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#define JAIL_COMMANDS (COMMAND_RUN | COMMAND_START | COMMAND_AGENT)
#define POLICY_COMMANDS (JAIL_COMMANDS | COMMAND_CHECK)
#define SETS(field, to) .flag = offsetof(struct options, field), .value = (to)
#define SWITCH(field) SETS(field, true)

const char *const on_deny_modes[ON_DENY_MODES] = { "report", "fail", "kill", "ask" };

struct option_rule {
	const char *name;
	int letter;
	unsigned commands;
	const char *example; /* of its value; NULL for a switch */
	int (*take)(struct options *options, const char *value, struct fault *fault);
	size_t flag;   /* a switch sets the byte there */
	uint8_t value; /* to this, so the last of two opposite ones wins */
	bool repeats, names_file;
};

static int take_allow(struct options *options, const char *value, struct fault *fault)
{
	return settings_allow(&options->settings, bytes_of(value), fault);
}

static int take_deny(struct options *options, const char *value, struct fault *fault)
{
	return settings_deny(&options->settings, bytes_of(value), fault);
}

static int take_deny_quietly(struct options *options, const char *value, struct fault *fault)
{
	return settings_deny_quietly(&options->settings, bytes_of(value), fault);
}

static int take_allow_request(struct options *options, const char *value, struct fault *fault)
{
	return settings_add_request_rule(&options->settings.policy.allow, bytes_of(value), fault);
}

static int take_deny_request(struct options *options, const char *value, struct fault *fault)
{
	return settings_add_request_rule(&options->settings.policy.deny, bytes_of(value), fault);
}

static int take_secret(struct options *options, const char *value, struct fault *fault)
{
	const char *at = strchr(value, '@');
	AUTO_FREE char *name = strndup(value, strcspn(value, "@"));
	return name ? secrets_add_variable(&options->settings.secrets, name, at ? at + 1 : NULL, fault)
	            : fault_no_memory(fault);
}

static int take_config(struct options *options, const char *value, struct fault *fault)
{
	if (options->command != COMMAND_AGENT)
		return settings_load(&options->settings, value, fault);
	if (options->agent_config_count == AGENT_CONFIGS_MAX)
		return fault_set(fault, 0, NULL, "more than %d files", AGENT_CONFIGS_MAX);
	options->agent_configs[options->agent_config_count++] = value;
	return 0;
}

static int take_allow_write(struct options *options, const char *value, struct fault *fault)
{
	return file_options_add(&options->files, ALLOW_WRITE, value, fault);
}

static int take_deny_write(struct options *options, const char *value, struct fault *fault)
{
	return file_options_add(&options->files, DENY_WRITE, value, fault);
}

static int take_deny_read(struct options *options, const char *value, struct fault *fault)
{
	return file_options_add(&options->files, DENY_READ, value, fault);
}

static int take_allow_read(struct options *options, const char *value, struct fault *fault)
{
	return file_options_add(&options->files, ALLOW_READ, value, fault);
}

static int take_publish(struct options *options, const char *value, struct fault *fault)
{
	return publications_add(&options->settings.publications, bytes_of(value), fault);
}

static int take_upstream(struct options *options, const char *value, struct fault *fault)
{
	int result = upstream_parse(bytes_of(value), &options->upstream, fault);
	/* Any process can read jaild's command line, those in the jail too. */
	const char *at = strrchr(value, '@'), *scheme = strstr(value, "://");
	const char *credentials = scheme && scheme < at ? scheme + strlen("://") : value;
	if (at)
		memset((char *)credentials, 'x', (size_t)(at - credentials));
	return result;
}

static int take_on_deny(struct options *options, const char *value, struct fault *fault)
{
	for (options->on_deny = 0; options->on_deny < ON_DENY_MODES; options->on_deny++)
		if (strcmp(value, on_deny_modes[options->on_deny]) == 0)
			return 0;
	return fault_set(fault, 0, "report, fail, kill or ask", "'%s' is not a mode", value);
}

static int take_report_to(struct options *options, const char *value, struct fault *fault)
{
	options->reports_to_caller = strcmp(value, "caller") == 0;
	if (!options->reports_to_caller && strcmp(value, "jaild") != 0)
		return fault_set(fault, 0, "jaild or caller", "'%s' is not a place to report to", value);
	return 0;
}

static int take_if_jailed(struct options *options, const char *value, struct fault *fault)
{
	options->if_jailed = strcmp(value, "run") == 0 ? IF_JAILED_RUN : IF_JAILED_FAIL;
	if (options->if_jailed != IF_JAILED_RUN && strcmp(value, "fail") != 0)
		return fault_set(fault, 0, "run or fail", "'%s' is not a mode", value);
	return 0;
}

static int take_once(const char **place, const char *value, struct fault *fault)
{
	if (*place && strcmp(*place, value) != 0)
		return fault_set(fault, 0, "giving it once", "it names both '%s' and '%s'", *place, value);
	*place = value;
	return 0;
}

static int take_name(struct options *options, const char *value, struct fault *fault)
{
	return address_check_name(value, fault) ?: take_once(&options->name, value, fault);
}

static int take_log(struct options *options, const char *value, struct fault *fault)
{
	return take_once(&options->log_path, value, fault);
}

static int take_learn(struct options *options, const char *value, struct fault *fault)
{
	if (strcmp(value, "-") == 0)
		return fault_set(fault, 0, "--learn policy.json, or ./- for a file of that name",
		                 "it replaces a file, and cannot write to standard output");
	return take_once(&options->learn, value, fault);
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
	return user_find(value, &options->user, fault);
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
	{ "allow", 'a', POLICY_COMMANDS | COMMAND_SHELL, "localhost:5432", take_allow, .repeats = true },
	{ "deny", 'd', POLICY_COMMANDS | COMMAND_SHELL, "localhost:22", take_deny, .repeats = true },
	{ "deny-quietly", 0, POLICY_COMMANDS | COMMAND_SHELL, "telemetry.example.com", take_deny_quietly,
	  .repeats = true },
	{ "allow-request", 0, POLICY_COMMANDS | COMMAND_SHELL, "'FETCH example.com'", take_allow_request,
	  .repeats = true },
	{ "deny-request", 0, POLICY_COMMANDS | COMMAND_SHELL, "'DELETE example.com'", take_deny_request,
	  .repeats = true },
	{ "secret", 0, POLICY_COMMANDS | COMMAND_SHELL, "API_TOKEN@api.example.com", take_secret, .repeats = true },
	{ "config", 'c', POLICY_COMMANDS | COMMAND_SHELL, ".claude/settings.json", take_config, .repeats = true,
	  .names_file = true },
	{ "confine-files", 0, POLICY_COMMANDS | COMMAND_SHELL, SWITCH(files.confines) },
	{ "no-confine-files", 0, (POLICY_COMMANDS & ~COMMAND_AGENT) | COMMAND_SHELL, SWITCH(files.never_confines) },
	{ "private-caches", 0, POLICY_COMMANDS | COMMAND_SHELL, SWITCH(files.has_private_caches) },
	{ "no-private-caches", 0, POLICY_COMMANDS | COMMAND_SHELL, SETS(files.has_private_caches, false) },
	{ "allow-write", 0, POLICY_COMMANDS | COMMAND_SHELL, "~/.npm", take_allow_write, .repeats = true,
	  .names_file = true },
	{ "deny-write", 0, POLICY_COMMANDS | COMMAND_SHELL, "./Makefile", take_deny_write, .repeats = true,
	  .names_file = true },
	{ "deny-read", 0, POLICY_COMMANDS | COMMAND_SHELL, "~/.ssh", take_deny_read, .repeats = true,
	  .names_file = true },
	{ "allow-read", 0, POLICY_COMMANDS | COMMAND_SHELL, "~/.ssh/known_hosts", take_allow_read, .repeats = true,
	  .names_file = true },
	{ "check-tls-name", 0, JAIL_COMMANDS | COMMAND_SHELL, SETS(name_checking, NAME_CHECKING_STRICT) },
	{ "no-check-tls-name", 0, JAIL_COMMANDS | COMMAND_SHELL, SETS(name_checking, NAME_CHECKING_OFF) },
	{ "publish", 'p', JAIL_COMMANDS | COMMAND_SHELL, "3000", take_publish, .repeats = true },
	{ "upstream-proxy", 0, JAIL_COMMANDS | COMMAND_SHELL, "http://proxy.example.com:3128", take_upstream },
	{ "proxy-env", 0, JAIL_COMMANDS | COMMAND_SHELL, SWITCH(proxy_env) },
	{ "no-proxy-env", 0, JAIL_COMMANDS | COMMAND_SHELL, SETS(proxy_env, false) },
	{ "on-deny", 0, JAIL_COMMANDS | COMMAND_SHELL, "kill", take_on_deny },
	{ "log", 0, JAIL_COMMANDS, "jaild.log", take_log, .names_file = true },
	{ "learn", 0, JAIL_COMMANDS, "policy.json", take_learn, .names_file = true },
	{ "wait", 0, COMMAND_PROBE, "30", take_wait },
	{ "user", 0, JAIL_COMMANDS | COMMAND_SHELL, "1000:1000", take_user },
	{ "direct", 0, JAIL_COMMANDS, SWITCH(direct) },
	{ "no-polling", 0, JAIL_COMMANDS | COMMAND_SHELL, SWITCH(no_polling) },
	{ "quiet", 'q', JAIL_COMMANDS, SWITCH(quiet) },
	{ "hide-host-ports", 0, JAIL_COMMANDS | COMMAND_SHELL, SWITCH(hide_host_ports) },
	{ "name", 0, COMMAND_RUN | COMMAND_AGENT, "dev", take_name },
	{ "report-to", 0, JAIL_COMMANDS, "caller", take_report_to },
	{ "if-jailed", 0, COMMAND_RUN, "run", take_if_jailed },
	{ "json", 0, COMMAND_SHOWS, SWITCH(json) },
	{ "yes", 0, COMMAND_TRUST, SWITCH(says_yes) },
	{ "forget", 0, COMMAND_TRUST | COMMAND_SAVED, SWITCH(forgets) },
	{ "save", 0, COMMAND_CHANGE, SWITCH(saves) },
	{ "keep-fd", 0, COMMAND_RUN | COMMAND_EXEC, "3", take_keep_fd, .repeats = true },
	{ "help", 'h', ~0U, SWITCH(help) },
};

enum {
	FIRST_LONG = 256, /* getopt's value for rules[0]; no letter is as high */
	SCREEN_COLUMNS = 80,
};

static const struct option_rule *rule_of(int value)
{
	for (size_t i = 0; i < COUNT(rules); i++)
		if (value && (value == FIRST_LONG + (int)i || value == rules[i].letter))
			return &rules[i];
	return NULL;
}

/* The option whose long name the text is, with or without "=VALUE". */
static const struct option_rule *rule_named(const char *text)
{
	size_t length = strcspn(text, "=");
	for (size_t i = 0; i < COUNT(rules); i++)
		if (length == strlen(rules[i].name) && strncmp(text, rules[i].name, length) == 0)
			return &rules[i];
	return NULL;
}

/* The same after that many dashes. */
static const struct option_rule *rule_spelled_by(const char *word, size_t dashes)
{
	return word && strspn(word, "-") == dashes ? rule_named(word + dashes) : NULL;
}

enum option_form options_form(enum command command, const char *name)
{
	const struct option_rule *rule = rule_named(name);
	if (!rule || !(rule->commands & command))
		return OPTION_UNKNOWN;
	return rule->example ? OPTION_WITH_VALUE : OPTION_SWITCH;
}

void options_print_names(enum command command)
{
	int column = 0;
	for (const struct option_rule *rule = rules; rule < rules + COUNT(rules); rule++) {
		if (!(rule->commands & command))
			continue;
		if (column + strlen("  --") + strlen(rule->name) > SCREEN_COLUMNS) {
			putchar('\n');
			column = 0;
		}
		column += printf("  --%s", rule->name);
	}
	putchar('\n');
}

static const char *usage_with_name(enum command command)
{
	return command == COMMAND_START ? "jaild start NAME [OPTION...]" : "jaild exec NAME [--] COMMAND [ARG...]";
}

/* What to do with an option that other commands have, or NULL. */
static const char *remedy_for_misplaced(enum command command, const struct option_rule *rule)
{
	if (!rule || rule->commands & command || !(command & (COMMAND_START | COMMAND_EXEC)))
		return NULL;
	if (rule->take == take_name)
		return usage_with_name(command);
	if (rule->take == take_keep_fd)
		return "giving it to jaild exec";
	if (rule->take == take_allow || rule->take == take_deny || rule->take == take_publish)
		return "giving it to jaild start; for a jail that runs, jaild allow, jaild deny or jaild publish";
	return rule->commands & COMMAND_START ? "giving it to jaild start" : NULL;
}

/* `meant` is the option that getopt took the word for, or NULL. */
static int refuse_unknown(enum command command, const char *command_name, const char *word,
                          const struct option_rule *meant, struct fault *fault)
{
	if (lookalike_refuse(bytes_of(word), fault) < 0)
		return fault_locate(fault, "'jaild %s' has no such option", command_name);
	char typed[64], remedy[128];
	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word, "="), word);
	struct nearest nearest = { .to = typed + strspn(typed, "-") };
	for (size_t i = 0; i < COUNT(rules); i++)
		if (rules[i].commands & command)
			nearest_consider(&nearest, rules[i].name);
	const char *elsewhere = remedy_for_misplaced(command, meant);
	if (!elsewhere && nearest_is_close(&nearest))
		snprintf(remedy, sizeof(remedy), "--%s", nearest.best);
	else if (elsewhere)
		snprintf(remedy, sizeof(remedy), "%s", elsewhere);
	else
		snprintf(remedy, sizeof(remedy), "jaild %s --help", command_name);
	return fault_set(fault, 0, remedy, "'jaild %s' has no option %s", command_name, typed);
}

static int refuse_value(const struct option_rule *rule, struct fault *fault)
{
	char remedy[128];
	snprintf(remedy, sizeof(remedy), "--%s %s", rule->name, rule->example ?: "alone");
	return fault_set(fault, 0, remedy, "--%s %s", rule->name, rule->example ? "needs a value" : "takes no value");
}

/*
 * The word in which getopt has just met an unknown letter, if the letter alone would explain nothing, as with -log.
 * getopt stays on a word until its last letter.
 */
static const char *word_around(char letter, char **argv)
{
	const char *word = argv[optind];
	bool is_telling = word && word[0] == '-' && word[1] != '-' && strchr(word, letter) &&
	                  (rule_spelled_by(word, 1) || lookalike_in(bytes_of(word)));
	return is_telling ? word : NULL;
}

/* `word` is the argument that holds the value. These are all valid, so they cannot be refused. */
static void warn_of_odd_value(const struct option_rule *rule, const char *word, const char *value,
                              struct warnings *warnings)
{
	/* An attached value follows its option's letter, which may follow those of switches, as in -qdirect. */
	bool follows_letter = word != value && word[1] != '-';
	const struct option_rule *meant = follows_letter ? rule_named(value - 1) : rule_spelled_by(word, 1);
	bool is_letter = value[0] == '-' && value[1] && !value[2] && rule_of(value[1]);
	if (word == value && (meant || is_letter || rule_spelled_by(word, 2)))
		warnings_add(warnings,
		             "%.*s is taken as the value of --%s, not as an option; give --%s its value first",
		             (int)strcspn(value, "="), value, rule->name, rule->name);
	else if (meant)
		warnings_add(warnings, "%s is taken as --%s %s; for the option, write two dashes: --%s", word,
		             rule->name, value, meant->name);
	else if (follows_letter && value[0] == '=')
		warnings_add(warnings, "the = in %s is taken as part of the value; write -%c %s", word, rule->letter,
		             value + 1);
}

static int take_value(struct options *options, const struct option_rule *rule, const char *word, const char *value,
                      struct fault *fault)
{
	warn_of_odd_value(rule, word, value, &options->settings.warnings);
	if (rule->take(options, value, fault) == 0)
		return 0;
	if (!rule->names_file) /* for a file, the fault may lie in its contents */
		lookalike_refuse(bytes_of(value), fault);
	return fault_locate(fault, "--%s", rule->name);
}

static int parse_flags(struct options *options, const char *command_name, int argc, char **argv, struct fault *fault)
{
	enum command command = options->command;
	struct option longs[COUNT(rules) + 1] = { 0 };
	/* These stop at their first operand: what follows a command is that command's. */
	bool stops = command & (JAIL_COMMANDS | COMMAND_EXEC);
	char letters[2 * COUNT(rules) + sizeof("+:")], *end = stpcpy(letters, stops ? "+:" : ":");
	optind = 0;
	for (size_t i = 0; i < COUNT(rules); i++) {
		longs[i] = (struct option){ rules[i].name, rules[i].example != NULL, NULL, FIRST_LONG + (int)i };
		if (rules[i].letter)
			end += sprintf(end, "%c%s", rules[i].letter, rules[i].example ? ":" : "");
	}
	const char *last_repeatable = NULL; /* the last option, if it may be repeated */
	for (int value; (value = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
		bool refused = value == '?' || value == ':';
		int key = refused ? optopt : value;
		const struct option_rule *rule = rule_of(key);
		bool value_is_apart = !refused && rule->example && optarg == argv[optind - 1];
		const char *word =
		        key && key < FIRST_LONG ? (char[]){ '-', (char)key, 0 } : argv[optind - 1 - value_is_apart];
		if (!rule && key)
			word = word_around((char)key, argv) ?: word;
		/* getopt accepts any unique prefix, and a later release could make a script's prefix ambiguous. */
		if (!rule || !(rule->commands & command) || (key >= FIRST_LONG && rule_spelled_by(word, 2) != rule))
			return refuse_unknown(command, command_name, word, rule, fault);
		if (refused || (rule->example && strcmp(optarg, "--") == 0))
			return refuse_value(rule, fault);
		if (!rule->example)
			*((uint8_t *)options + rule->flag) = rule->value;
		else if (take_value(options, rule, argv[optind - 1], optarg, fault) < 0)
			return -EINVAL;
		last_repeatable = rule->repeats ? rule->name : NULL;
	}
	bool is_at_name = command & (COMMAND_START | COMMAND_EXEC) && !options->name;
	if (stops && !is_at_name)
		stray_command_warn(argv + optind, strcmp(argv[optind - 1], "--") == 0 ? NULL : last_repeatable,
		                   &options->settings.warnings);
	options->operands = argv + optind;
	options->operand_count = argc - optind;
	return 0;
}

/* `start` and `exec` take a name, and more options may follow it. */
static int parse_after_name(struct options *options, const char *command_name, struct fault *fault)
{
	if (!options->operand_count)
		return fault_set(fault, 0, usage_with_name(options->command), "no jail is named");
	return parse_flags(options, command_name, options->operand_count, options->operands, fault);
}

int options_settle_files(struct options *options, struct fault *fault)
{
	struct file_options *files = &options->files;
	if (files->confines && files->never_confines)
		return fault_set(fault, 0, "leaving one of them out",
		                 "--no-confine-files contradicts an option that confines files");
	files->confines = options_confine_files(options);
	unsigned flags =
	        (options->quiet ? SURVEY_QUIETLY : 0) | (options->command == COMMAND_CHECK ? 0 : SURVEY_FOR_JAIL);
	int result = 0;
	if (files->confines)
		result = file_options_read(files, &options->settings, &options->user, fault)
		                 ?: file_options_survey(files, &options->settings, &options->user, flags, fault);
	else
		result = settings_mask_variables(&options->settings, fault);
	settings_forget_files(&options->settings);
	return result;
}

int options_parse(struct options *options, enum command command, int argc, char **argv, struct fault *fault)
{
	options->command = command;
	options->files.has_private_caches = command == COMMAND_AGENT;
	int result = parse_flags(options, argv[0], argc, argv, fault);
	if (result == 0 && !options->help && command & (COMMAND_START | COMMAND_EXEC)) {
		options->name = options->operands[0];
		result = parse_after_name(options, argv[0], fault);
	}
	options->files.confines |= options->files.has_private_caches;
	if (result < 0 || options->help || !(command & POLICY_COMMANDS) || command == COMMAND_AGENT)
		return result;
	return options_settle(options, fault) ?: options_settle_files(options, fault);
}

/* As a range, a port is taken only while a server listens inside. So other jails and programs can use it meanwhile. */
static int add_saved_publication(struct publications *list, const char *text, struct fault *fault)
{
	struct publication item;
	if (publication_parse(bytes_of(text), &item, fault) < 0)
		return -EINVAL;
	if (publications_have(list, &item))
		return 0;
	if (item.host.port == item.jail_port && !item.last_port)
		item.last_port = item.jail_port;
	AUTO_CLOSE int first = -1, second = -1;
	size_t count = list->count;
	int result = host_ports_reserve(&item, "", &first, &second, fault)
	                     ?: publications_add(
	                                list, bytes_of(publication_format(&item, (char[PUBLICATION_TEXT_MAX]){ "" })),
	                                fault);
	if (list->count > count)
		list->items[count].is_saved = true;
	return result;
}

int options_add_saved(struct options *options, json_t *saved, struct fault *fault)
{
	size_t index;
	json_t *text;
	json_array_foreach(json_object_get(saved, "publish"), index, text)
		if (add_saved_publication(&options->settings.publications, json_string_value(text), fault) < 0)
			warnings_add(&options->settings.warnings, "the saved port %s is left out: %s",
			             json_string_value(text), fault->cause);
	return saved_rules_add_network(saved, &options->settings, fault);
}

/* A file's restriction holds whatever the options say, as its deny rules do. */
static void settle_name_checking(struct options *options)
{
	struct settings *settings = &options->settings;
	if (settings->checks_tls_names && options->name_checking == NAME_CHECKING_OFF)
		warnings_add(&settings->warnings,
		             "--no-check-tls-name has no effect, since a settings file has requireHostMatch");
	settings->checks_tls_names |= options->name_checking == NAME_CHECKING_STRICT;
	if (settings->checks_tls_names)
		options->name_checking = NAME_CHECKING_STRICT;
}

int options_settle(struct options *options, struct fault *fault)
{
	const char *if_jailed = getenv("JAILD_IF_JAILED");
	if (options->command == COMMAND_RUN && !options->if_jailed && if_jailed && if_jailed[0] &&
	    take_if_jailed(options, if_jailed, fault) < 0)
		return fault_locate(fault, "JAILD_IF_JAILED");
	if (options->on_deny == ON_DENY_ASK && !options->name)
		return fault_set(fault, 0, "adding --name NAME, and running jaild watch NAME in another terminal",
		                 "--on-deny ask: nobody can watch a jail that has no name");
	struct settings *settings = &options->settings;
	bool has_upstream = options->upstream.at.port;
	options->log = options->log_path || options->recorder;
	settings->policy.learning = options->learn || options->audits;
	settings->policy.jail_name = options->name;
	settings->policy.denials_kill = options->on_deny == ON_DENY_KILL;
	int result = variables_read_policy(settings, fault);
	if (result == 0 && options->learn && settings->managed.is_set)
		result = fault_set(
		        fault, 0, "learning without that file",
		        "--learn: it would let through what a file with allowManagedDomainsOnly does not list");
	if (result == 0 && has_upstream)
		settings->upstream.plain = settings->upstream.tunnels = options->upstream;
	if (result == 0 && options->command != COMMAND_CHECK)
		result = variables_read_proxy(settings, has_upstream, fault);
	settle_name_checking(options);
	settings_seal(settings);
	settings->policy.had_datagrams = policy_judge_datagrams(&settings->policy).allowed;
	if (result == 0 && !policy_add_udp_ports(&settings->policy.allow, &(struct port_list){ 0 }))
		result = fault_set(fault, 0, NULL, "the rules for UDP name more than %d ports", UDP_PORTS_MAX);
	if (result == 0 && options->command != COMMAND_CHECK)
		result = variables_read_publications(settings, fault);
	return result;
}
