#include "policy/settings/reader.h"

#include "common/path.h"
#include "common/text.h"
#include "policy/files/real_path.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define UNSANDBOXED "sandbox.allowUnsandboxedCommands"
#define MANAGED_DOMAINS "sandbox.network.allowManagedDomainsOnly"
#define STRICT "sandbox.network.strictAllowlist"

static const unsigned ABOVE_PROJECT = SOURCE_BIT(SOURCE_MANAGED) | SOURCE_BIT(SOURCE_ARGUMENT);

json_t *reader_value_at(json_t *object, const char *path)
{
	char key[64];
	for (struct bytes rest = bytes_of(path), next; bytes_word(&rest, ".", &next);)
		object = bytes_copy(next, key, sizeof(key)) ? json_object_get(object, key) : NULL;
	return object;
}

/* Whether a file of one of those kinds, as SOURCE_BIT()s, has that switch set so. */
static bool finds_switch(const struct reader *reader, unsigned kinds, const char *path, bool is_on)
{
	for (const struct settings_file *file = reader->settings->files; file; file = file->next)
		if (kinds & SOURCE_BIT(file->kind) && reader_value_at(file->root, path) == json_boolean(is_on))
			return true;
	return false;
}

void reader_warn(const struct reader *reader, const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	warnings_add(&reader->settings->warnings, "%s", text);
}

/* The switch with which the settings above a project's forbid its grants, whatever the user answers; or NULL. */
static const char *find_lock(const struct reader *reader, bool is_for_network)
{
	if (reader->file->kind != SOURCE_PROJECT)
		return NULL;
	if (finds_switch(reader, ABOVE_PROJECT, UNSANDBOXED, false))
		return UNSANDBOXED;
	if (finds_switch(reader, SOURCE_BIT(SOURCE_MANAGED), MANAGED_DOMAINS, true))
		return MANAGED_DOMAINS;
	bool is_strict = is_for_network && finds_switch(reader, ABOVE_PROJECT | SOURCE_BIT(SOURCE_USER), STRICT, true);
	return is_strict ? STRICT : NULL;
}

static bool is_locked_out(const struct reader *reader, const char *request, bool is_for_network)
{
	const char *lock = find_lock(reader, is_for_network);
	if (lock)
		reader_warn(reader, "left out '%s': other settings forbid a project that, with %s", request, lock);
	return lock;
}

static bool ask(const struct reader *reader, const char *request)
{
	if (reader->file->is_trusted || trust_ask(reader->settings->trust, reader->file->path, request, false))
		return true;
	reader_warn(reader, "left out '%s', which needs your trust; to give it: jaild trust", request);
	return false;
}

bool reader_may_grant(const struct reader *reader, const char *format, ...)
{
	char *request;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&request, format, arguments);
	va_end(arguments);
	if (length < 0)
		return false;
	bool may = !is_locked_out(reader, request, false) && ask(reader, request);
	free(request);
	return may;
}

bool reader_may_allow(const struct reader *reader, struct rule *rule, const char *spelling)
{
	char request[sizeof("allow ") + RULE_TEXT_MAX];
	snprintf(request, sizeof(request), "allow %s", spelling);
	if (is_locked_out(reader, request, true))
		return false;
	/* A user who wants no command outside the sandbox is asked about each host too. */
	rule->is_unasked = !reader->file->is_trusted &&
	                   !finds_switch(reader, SOURCE_BIT(SOURCE_USER), UNSANDBOXED, false) &&
	                   trust_allows_unasked(reader->settings->trust, rule);
	return rule->is_unasked || ask(reader, request);
}

bool reader_has_grant(const struct reader *reader, const char *request)
{
	return !find_lock(reader, false) &&
	       (reader->file->is_trusted || trust_has_yes(reader->settings->trust, reader->file->path, request));
}

bool reader_takes_permissions(const struct reader *reader)
{
	return reader->file->kind == SOURCE_MANAGED || reader->file->kind == SOURCE_NAMED ||
	       !finds_switch(reader, SOURCE_BIT(SOURCE_MANAGED), "allowManagedPermissionRulesOnly", true);
}

int reader_pass_over_grant(const struct reader *reader, const char *entry)
{
	if (reader->file->kind == SOURCE_NAMED && !strchr(entry, '*'))
		return -EINVAL;
	reader_warn(reader, "left out a grant for shell commands: %s", reader->fault->cause);
	return 0;
}

/* What the user has trusted to run outside, no command may change. This finds the files that are named plainly. */
static int protect_scripts(const struct reader *reader, const char *text)
{
	char path[PATH_MAX];
	struct real_path real;
	for (struct bytes rest = bytes_of(text), word; bytes_word(&rest, " \"'\\=;&|", &word);) {
		bool is_in_project = bytes_drop_prefix(&word, "${CLAUDE_PROJECT_DIR}") ||
		                     bytes_drop_prefix(&word, "$CLAUDE_PROJECT_DIR");
		if (is_in_project)
			bytes_drop_prefix(&word, "/");
		if (!bytes_copy(word, path, sizeof(path)))
			continue;
		real_path_find(reader->rules->places.work, path, NULL, &real);
		if (S_ISREG(real.type) && path_is_within(real.text, reader->rules->places.work) &&
		    file_rules_protect(reader->rules, path, reader->fault) < 0)
			return -EINVAL;
	}
	return 0;
}

int reader_note_outside(const struct reader *reader, const char *name, json_t *value)
{
	AUTO_FREE char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
	char *request;
	if (!text || asprintf(&request, "%s = %s", name, text) < 0)
		return fault_no_memory(reader->fault);
	bool is_trusted =
	        reader->file->is_trusted || trust_ask(reader->settings->trust, reader->file->path, request, true);
	free(request);
	return is_trusted ? protect_scripts(reader, text) : 0;
}

int reader_refuse_key(const struct reader *reader, const char *name, const char *nearest)
{
	return fault_set(reader->fault, 0,
	                 reader->part == PART_NETWORK ? "correcting or removing it; jaild-policy(5) lists the keys"
	                                              : "correcting or removing it; jaild-files(7) lists the keys",
	                 "unknown key \"%s\"; the nearest known key is \"%s\"", name, nearest);
}

int reader_refuse_non_object(const struct reader *reader)
{
	return fault_set(reader->fault, 0, "{ and } around its keys", "it must be an object");
}

int reader_check_members(const struct reader *reader, json_t *object, const char *const *known, size_t count)
{
	const char *name;
	json_t *value;
	json_object_foreach(object, name, value) {
		struct nearest nearest = { .to = name };
		size_t i = 0;
		for (; i < count && strcmp(name, known[i]) != 0; i++)
			nearest_consider(&nearest, known[i]);
		if (i == count)
			return reader_refuse_key(reader, name, nearest.best);
	}
	return 0;
}

int reader_each(struct reader *reader, json_t *value, value_reader *read)
{
	if (!json_is_array(value))
		return read(reader, value);
	int result = 0;
	for (size_t i = 0; result == 0 && i < json_array_size(value); i++)
		result = read(reader, reader->entry = json_array_get(value, i));
	return result;
}
