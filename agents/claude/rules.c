#include "agents/claude/rules.h"

#include "agents/claude/extensions.h"
#include "agents/start.h"
#include "common/process.h"
#include "policy/explain.h"
#include "policy/settings/load.h"
#include "policy/settings/variables.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	BLAMED_REQUEST_MAX = 200,
};

static int read_network(const struct sources *sources, struct settings *settings, struct fault *fault)
{
	for (const struct source *source = sources->items; source < sources->items + sources->count; source++)
		if (source->kind != SOURCE_STATE && settings_add_file(settings, source->path, json_incref(source->root),
		                                                      source->kind, source->is_trusted, fault) < 0)
			return -EINVAL;
	const char *path;
	json_t *request;
	json_object_foreach(sources->extensions, path, request)
		if (json_is_string(request))
			trust_ask(settings->trust, path, json_string_value(request), true);
	return settings_read_network(settings, fault);
}

static int check_count(const struct trust *trust, struct fault *fault)
{
	return trust->has_lost_requests
	               ? fault_set(fault, 0, "jaild agent -c FILE, for each that you have read and trust",
	                           "the project's files ask for trust more than %d times", REQUESTS_MAX)
	               : 0;
}

static bool is_exception_of_project(const struct file_rule *rule)
{
	return rule->list == ALLOW_READ && rule->layer == LAYER_PROJECT;
}

/* Only a survey of the disk tells whether such a rule would show what another hides. */
static bool has_exception_of_project(const struct file_rules *rules)
{
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &rules->all, link)
		if (is_exception_of_project(rule))
			return true;
	return false;
}

static bool covers_exception(const struct file_rules *rules, const struct file_rule *pattern)
{
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &rules->all, link)
		if (is_exception_of_project(rule) && strncmp(rule->text, pattern->text, pattern->fixed) == 0 &&
		    glob_covers(pattern->glob, rule->text + pattern->fixed + (rule->text[pattern->fixed] == '/')))
			return true;
	return false;
}

/* The jail's own survey is yet to come, and the tree should not be walked twice. */
static void spare_the_walk(struct file_rules *rules)
{
	rules->protects_no_names = true;
	for (struct file_rule *rule = STAILQ_FIRST(&rules->all), *next; rule; rule = next) {
		next = STAILQ_NEXT(rule, link);
		if (rule->glob && !covers_exception(rules, rule)) {
			STAILQ_REMOVE(&rules->all, rule, file_rule, link);
			file_rule_free(rule);
		}
	}
}

json_t *agent_rules_find_requests(const struct sources *sources, const struct options *options, struct fault *fault)
{
	struct trust trust = { .requests = json_object() };
	struct settings settings = { .trust = &trust };
	struct file_options files = { .flags = options->files.flags, .flag_count = options->files.flag_count };
	int result = trust.requests ? read_network(sources, &settings, fault) : fault_no_memory(fault);
	result = result ?: file_options_read(&files, &settings, &options->user, fault);
	if (result == 0 && has_exception_of_project(&files.rules)) {
		spare_the_walk(&files.rules);
		result = file_options_survey(&files, &settings, &options->user, SURVEY_QUIETLY, fault);
	}
	file_options_forget(&files);
	settings_free(&settings);
	if (result == 0 && check_count(&trust, fault) == 0)
		return trust.requests;
	json_decref(trust.requests);
	return NULL;
}

/* `names` ends in NULL. */
static int protect_in(struct file_rules *rules, const char *folder, const char *const *names, struct fault *fault)
{
	char path[2 * PATH_MAX];
	for (; *names; names++) {
		snprintf(path, sizeof(path), "%s/%s", folder, *names);
		if (file_rules_protect(rules, path, fault) < 0)
			return -EINVAL;
	}
	return 0;
}

/* The folder may be the working one, which stays writable. Its parts are then protected one by one. */
static int protect_plugin(struct file_rules *rules, const char *folder, struct fault *fault)
{
	static const char *const parts[] = { "", ".claude-plugin", "hooks", "skills", "agents", "commands", NULL };
	return protect_in(rules, folder, parts, fault) ?: protect_in(rules, folder, plugin_files, fault);
}

static int add_arguments(struct file_rules *rules, const struct agent_arguments *arguments, struct fault *fault)
{
	struct file_spelling added = { ALLOW_WRITE, FROM_SETTINGS, rules->places.work, .is_literal = true };
	char program[PATH_MAX];
	size_t index;
	json_t *path;
	int result = 0;
	json_array_foreach(arguments->added_folders, index, path)
		result = result ?: file_rules_add(rules, added, json_string_value(path), fault);
	json_array_foreach(arguments->plugins, index, path)
		result = result ?: json_string_length(path) ? protect_plugin(rules, json_string_value(path), fault) : 0;
	json_array_foreach(arguments->server_files, index, path)
		if (access(json_string_value(path), F_OK) == 0)
			result = result ?: file_rules_protect(rules, json_string_value(path), fault);
	if (process_find_program(rules->places.work, arguments->passed[0], program))
		result = result ?: file_rules_protect(rules, program, fault);
	return result;
}

/* Claude Code follows links in its temporary folders, and keeps sockets and copies of edited files there. */
static int guard_temporary_files(struct file_rules *rules, struct fault *fault)
{
	static const struct {
		const char *before_uid, *after_uid;
		bool is_hidden;
	} places[] = {
		{ "claude-", "" },
		{ "claude-host-", "" },
		{ "claude-", "/bash-edit-diff", true },
		{ "cc-daemon-", "", true },
	};
	const char *const bases[] = { "/tmp", getenv("CLAUDE_CODE_TMPDIR"), getenv("TMPDIR") };
	struct file_spelling hiding = { DENY_READ, FROM_PRESET, "/", true, LAYER_KEYS };
	char path[PATH_MAX];
	int result = 0;
	for (const char *const *base = bases; base < bases + COUNT(bases); base++) {
		for (size_t i = 0; result == 0 && *base && **base == '/' && i < COUNT(places); i++) {
			snprintf(path, sizeof(path), "%s/%s%u%s", *base, places[i].before_uid, getuid(),
			         places[i].after_uid);
			result = places[i].is_hidden ? file_rules_add(rules, hiding, path, fault)
			                             : file_rules_protect(rules, path, fault);
		}
	}
	return result;
}

static int protect_skills(struct file_rules *rules, json_t *checked, struct fault *fault)
{
	const char *path;
	json_t *value;
	json_object_foreach(checked, path, value)
		if (file_rules_protect(rules, path, fault) < 0)
			return -EINVAL;
	return 0;
}

/* Whoever has made it a secret means commands to use it. */
static int hide_key(struct file_rules *rules, const struct secrets *secrets, struct fault *fault)
{
	char name[sizeof(AGENT_KEY_VARIABLES)];
	for (struct bytes rest = bytes_of(AGENT_KEY_VARIABLES), key;
	     !rules->shows_keys && bytes_word(&rest, " ", &key);)
		if (!bytes_copy(key, name, sizeof(name)) ||
		    (!secrets_have_variable(secrets, name) && file_rules_hide_variable(rules, name, fault) < 0))
			return -EINVAL;
	return 0;
}

static int refuse_untrusted(const struct trust *trust, struct fault *fault)
{
	const char *file, *request;
	json_t *of_file, *acts_outside;
	char remedy[FAULT_TEXT_MAX];
	json_object_foreach(trust->requests, file, of_file) {
		json_object_foreach(of_file, request, acts_outside) {
			if (json_is_false(acts_outside) || json_is_true(trust_entry(trust->answers, file, request)))
				continue;
			explain_put_advice(remedy, sizeof(remedy),
			                   "jaild trust, which shows it all; for one run: jaild agent -c", file);
			return fault_set(fault, 0, remedy,
			                 "%s: it needs your trust, since it can run code outside the jail with %.*s%s",
			                 file, BLAMED_REQUEST_MAX, request,
			                 strlen(request) > BLAMED_REQUEST_MAX ? "..." : "");
		}
	}
	return check_count(trust, fault);
}

int agent_rules_load(const struct sources *sources, const struct agent_arguments *arguments, struct options *options,
                     json_t *answers, struct fault *fault)
{
	struct trust trust = { answers };
	struct settings *settings = &options->settings;
	struct file_rules *rules = &options->files.rules;
	settings->trust = &trust;
	int result = read_network(sources, settings, fault) ?: agent_settle(options, sources->work, fault);
	result = result ?: refuse_untrusted(&trust, fault);
	result = result ?: add_arguments(rules, arguments, fault) ?: guard_temporary_files(rules, fault);
	result = result ?: protect_skills(rules, sources->checked_skills, fault);
	result = result ?: hide_key(rules, &settings->secrets, fault) ?: agent_survey(options, fault);
	settings->trust = NULL;
	json_decref(trust.requests);
	return result;
}
