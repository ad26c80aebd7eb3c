#include "policy/settings/code.h"

#include "common/json_fields.h"
#include "policy/settings/variables.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
	HARMLESS_BYTES_MAX = 256,
};

/* The exceptions that projects commonly set. Both parts are patterns with the shell's extensions. */
static const struct {
	const char *name, *value;
} harmless_variables[] = {
	{ "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "*" },
	{ "GIT_@(AUTHOR|COMMITTER)_@(NAME|EMAIL|DATE)", "*" },
	{ "GIT_@(TERMINAL_PROMPT|OPTIONAL_LOCKS|LFS_SKIP_SMUDGE)", "[01]" },
	{ "*PAGER", "?(cat)" },
	{ "?(GIT_)EDITOR", "true" },
	{ "NODE_OPTIONS", "--max[-_]old[-_]space[-_]size=+([0-9])" },
};

static bool fits_any(const char *name, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static bool is_harmless(const char *name, const char *value)
{
	/* An extended pattern can take time and stack that grow with the text. */
	if (!value || strlen(name) > HARMLESS_BYTES_MAX || strlen(value) > HARMLESS_BYTES_MAX)
		return false;
	for (size_t i = 0; i < COUNT(harmless_variables); i++)
		if (fnmatch(harmless_variables[i].name, name, FNM_EXTMATCH) == 0 &&
		    fnmatch(harmless_variables[i].value, value, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

/* The start-up files of a shell take a tool's place from variables such as ASDF_DIR, and run what they find there. */
static bool may_name_place(const char *name, const char *value)
{
	static const char *const names[] = { "*DIR",  "*DIRS",   "*ROOT",   "*HOME", "*PATH",
		                             "*FILE", "*CONFIG", "*PREFIX", "*_RC" };
	static const char *const paths[] = { "/*", "~*", ".", "..", "./*", "../*", "*/../*" };
	if (value[strspn(value, "0123456789")] && fits_any(name, names, COUNT(names)))
		return true;
	char word[HARMLESS_BYTES_MAX];
	for (struct bytes rest = bytes_of(value), next; bytes_word(&rest, " \t\n=,", &next);)
		if (!bytes_copy(next, word, sizeof(word)) || fits_any(word, paths, COUNT(paths)))
			return true;
	return strstr(value, "$(") || strchr(value, '`');
}

static bool loads_code(const char *name, const char *value, bool is_servers)
{
	if (strchr(name, '=')) /* it would set the variable that is named before that */
		return true;
	if (is_harmless(name, value))
		return false;
	/* The variables of one MCP server never reach the agent's own environment. */
	return is_servers ? variable_loads_code(name, READ_BY_PREFIX)
	                  : variable_loads_code(name, READ_BY_AGENT) || may_name_place(name, value ?: "");
}

static int note_member(const struct reader *reader, const char *holder, const char *name, json_t *value)
{
	char *place;
	if (asprintf(&place, "%s.%s", holder, name) < 0)
		return fault_no_memory(reader->fault);
	int result = reader_note_outside(reader, place, value);
	free(place);
	return result;
}

/* Claude Code replaces ${NAME} anywhere in a server's entry, also if NAME is kept from commands. */
static bool expands_secret(const struct file_rules *rules, const char *text)
{
	for (const char *at = text; (at = strstr(at, "${")); at++) {
		char name[HARMLESS_BYTES_MAX];
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(at + strlen("${"), ":}"), at + strlen("${"));
		if (variable_is_agents_key(name) || file_rules_is_masked(rules, name) ||
		    fits_any(name, (const char *const *)rules->hidden_variables, rules->hidden_variable_count))
			return true;
	}
	return false;
}

/* A file that holds the agent's key is as secret as the variable. */
static int hide_own_file(const struct reader *reader)
{
	struct file_spelling spelling = { DENY_READ, FROM_PRESET, reader->rules->places.work, true, LAYER_KEYS };
	return reader->rules->shows_keys ? 0
	                                 : file_rules_add(reader->rules, spelling, reader->file->path, reader->fault);
}

int read_variables(struct reader *reader, json_t *value)
{
	const char *name;
	json_t *setting;
	json_object_foreach(value, name, setting) {
		if (loads_code(name, json_string_value(setting), false) &&
		    note_member(reader, "env", name, setting) < 0)
			return -ENOMEM;
		if (json_string_length(setting) && variable_is_agents_key(name) && hide_own_file(reader) < 0)
			return -EINVAL;
	}
	return 0;
}

/* The agent carries out any other type of hook itself: it sends a request, or calls a tool of the user's. */
static bool hook_acts_outside(json_t *hook)
{
	static const char *const jailed_types[] = { "command", "prompt", "agent" };
	return !fits_any(field_text(hook, "type") ?: "command", jailed_types, COUNT(jailed_types)) ||
	       json_object_get(hook, "args") || strcmp(field_text(hook, "shell") ?: "bash", "bash") != 0;
}

int read_hooks(struct reader *reader, json_t *value)
{
	const char *event;
	json_t *groups, *group, *hook;
	size_t i, k;
	json_object_foreach(value, event, groups)
		json_array_foreach(groups, i, group)
			json_array_foreach(json_object_get(group, "hooks"), k, hook)
				if (hook_acts_outside(hook) && note_member(reader, "hooks", event, hook) < 0)
					return -ENOMEM;
	return 0;
}

static bool server_acts_outside(const struct reader *reader, json_t *server)
{
	const char *name;
	json_t *value;
	json_object_foreach(server, name, value)
		if (fnmatch("*Helper", name, 0) == 0 && json_string_length(value))
			return true;
	json_object_foreach(json_object_get(server, "env"), name, value)
		if (loads_code(name, json_string_value(value), true))
			return true;
	AUTO_FREE char *text = json_dumps(server, JSON_ENCODE_ANY);
	return !text || expands_secret(reader->rules, text);
}

int read_servers(struct reader *reader, json_t *value)
{
	const char *name;
	json_t *server;
	json_object_foreach(value, name, server)
		if (server_acts_outside(reader, server) && note_member(reader, "mcpServers", name, server) < 0)
			return -ENOMEM;
	return 0;
}

/* The files come in rising order of precedence. */
int read_auto_allow(struct reader *reader, json_t *value)
{
	bool *runs_unasked = &reader->settings->runs_commands_unasked;
	if (reader->file->kind == SOURCE_NAMED || !json_is_boolean(value) || json_is_true(value) == *runs_unasked)
		return 0;
	*runs_unasked =
	        json_is_true(value) &&
	        reader_may_grant(reader, "run commands in the jail without a question (autoAllowBashIfSandboxed)");
	return 0;
}

int read_excluded_commands(struct reader *reader, json_t *value)
{
	if (reader->file->kind != SOURCE_NAMED && json_array_size(value))
		reader_warn(reader, "ignored excludedCommands: every command runs in the jail");
	return 0;
}
