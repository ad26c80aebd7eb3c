#include "policy/settings/paths.h"

#include "common/json_fields.h"
#include "policy/settings/credentials.h"
#include "policy/settings/path_rules.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define MANAGED_READS "filesystem.allowManagedReadPathsOnly"

void paths_begin(struct reader *reader)
{
	settings_place_find(reader->file->path, reader->file->kind, &reader->rules->places, &reader->place);
	/* A path such as "." or "./hooks" is meant for the project, but in this file it starts at ~/.claude. */
	reader->rules->protects_claude_home |= reader->place.is_users || reader->settings->trust;
	reader->rules->lists_every_writable |=
	        reader->file->kind == SOURCE_NAMED && reader_value_at(reader->file->root, "filesystem.allowWrite") &&
	        !json_is_true(reader_value_at(reader->file->root, "filesystem.disabled"));
}

static bool is_at_top(const struct reader *reader)
{
	return reader->holder == reader->file->root;
}

/* What a file has at that path below either of its holders. Of Claude Code's own files, only "sandbox" counts. */
static json_t *value_in_holders(const struct settings_file *file, const char *path)
{
	return reader_value_at(json_object_get(file->root, "sandbox"), path)
	               ?: file->kind == SOURCE_NAMED ? reader_value_at(file->root, path)
	                                             : NULL;
}

/* One file cannot switch off the file rules of another, nor what an administrator hides. */
static bool is_disabled(const struct reader *reader)
{
	if (!json_is_true(reader_value_at(reader->holder, "filesystem.disabled")) || reader->place.is_in_project ||
	    reader->settings->keeps_file_lists)
		return false;
	for (const struct settings_file *other = reader->settings->files; other; other = other->next) {
		bool has_rules = value_in_holders(other, "filesystem") ||
		                 (other->kind == SOURCE_MANAGED && value_in_holders(other, "credentials"));
		if (other != reader->file && other->kind != SOURCE_SERVERS && has_rules &&
		    !json_is_true(value_in_holders(other, "filesystem.disabled")))
			return false;
	}
	return true;
}

static bool may_set_managed_keys(const struct settings_file *file)
{
	return file->kind == SOURCE_MANAGED || file->kind == SOURCE_NAMED;
}

static bool may_allow_reads(const struct reader *reader)
{
	if (may_set_managed_keys(reader->file) && json_is_true(reader_value_at(reader->holder, MANAGED_READS)))
		return true;
	for (const struct settings_file *other = reader->settings->files; other; other = other->next)
		if (other != reader->file && may_set_managed_keys(other) &&
		    json_is_true(value_in_holders(other, MANAGED_READS)))
			return false;
	return true;
}

static struct file_spelling spelling_in_section(const struct reader *reader, enum file_list list)
{
	return (struct file_spelling){ list, FROM_SETTINGS,
		                       is_at_top(reader) ? reader->rules->places.work : reader->place.sandbox_base };
}

/* An entry is a path, or an object whose "path" is one or several. */
static int add_entry(const struct reader *reader, json_t *entry, struct file_spelling spelling)
{
	json_t *paths = json_is_object(entry) ? json_object_get(entry, "path") : entry;
	json_t *literal = json_object_get(entry, "literal");
	if (literal && !json_is_boolean(literal))
		return fault_set(reader->fault, 0, NULL, "literal: it must be true or false");
	spelling.is_literal = json_is_true(literal);
	bool are_several = json_is_object(entry) && json_array_size(paths);
	for (size_t i = 0; i < (are_several ? json_array_size(paths) : 1); i++) {
		const char *path = json_string_value(are_several ? json_array_get(paths, i) : paths);
		if (!path)
			return fault_set(reader->fault, 0, "\"~/.ssh\", or {\"path\": \"a[1]\", \"literal\": true}",
			                 "each entry must be a path");
		if (path_rules_add(reader, spelling, bytes_of(path)) < 0)
			return -EINVAL;
	}
	return 0;
}

static int read_entry(const struct reader *reader, json_t *entry, enum file_list list)
{
	static const char *const members[] = { "path", "literal" };
	if (is_disabled(reader))
		return 0;
	return reader_check_members(reader, entry, members, COUNT(members))
	               ?: add_entry(reader, entry, spelling_in_section(reader, list));
}

int read_allow_write(struct reader *reader, json_t *value)
{
	return read_entry(reader, value, ALLOW_WRITE);
}

int read_deny_write(struct reader *reader, json_t *value)
{
	return read_entry(reader, value, DENY_WRITE);
}

int read_deny_read(struct reader *reader, json_t *value)
{
	return read_entry(reader, value, DENY_READ);
}

int read_allow_read(struct reader *reader, json_t *value)
{
	if (may_allow_reads(reader))
		return read_entry(reader, value, ALLOW_READ);
	reader_warn(reader, "allowRead is ignored, since another file has allowManagedReadPathsOnly");
	return 0;
}

/* Nobody can be asked, so a path of "ask" stays as closed as one of "deny". */
int read_closed_path(struct reader *reader, json_t *value)
{
	static const char *const members[] = { "path", "access", "reason", "yesLasts" };
	if (is_disabled(reader))
		return 0;
	struct file_spelling hiding = spelling_in_section(reader, DENY_READ);
	hiding.layer = LAYER_FIRM;
	bool leaves_reads = field_is(value, "access", "write");
	if (reader_check_members(reader, value, members, COUNT(members)) < 0 ||
	    add_entry(reader, value, spelling_in_section(reader, DENY_WRITE)) < 0)
		return -EINVAL;
	return leaves_reads ? 0 : add_entry(reader, value, hiding);
}

/* It is relative to the working folder, whichever file names it. */
int read_added_folder(struct reader *reader, json_t *value)
{
	struct file_spelling spelling = { ALLOW_WRITE, FROM_SETTINGS, reader->rules->places.work, .is_literal = true };
	return path_rules_add(reader, spelling, bytes_of(json_string_value(value) ?: ""));
}

int read_git_config(struct reader *reader, json_t *value)
{
	reader->rules->may_write_git_config = true;
	return 0;
}

static int open_everything(const struct reader *reader, const char *why)
{
	reader->rules->protects_no_names = true;
	reader_warn(reader, "%s, so everything is writable that no rule denies", why);
	return path_rules_add(reader, (struct file_spelling){ ALLOW_WRITE, FROM_SETTINGS }, bytes_of("/"));
}

int read_disabled(struct reader *reader, json_t *value)
{
	if (is_disabled(reader))
		return open_everything(reader, "filesystem.disabled sets the file's lists aside");
	reader_warn(reader, "filesystem.disabled is ignored in a project's file, or if another has rules");
	return 0;
}

int read_default(struct reader *reader, json_t *value)
{
	const char *text = json_string_value(value) ?: "";
	if (strcmp(text, "allow") != 0)
		return strcmp(text, "deny") == 0
		               ? 0
		               : fault_set(reader->fault, 0, NULL, "it must be \"allow\" or \"deny\"");
	if (is_at_top(reader) && !reader->place.is_in_project)
		return is_disabled(reader) ? 0 : open_everything(reader, "filesystem.default is \"allow\"");
	reader_warn(reader, "filesystem.default is ignored in Claude Code's settings");
	return 0;
}

int read_search_depth(struct reader *reader, json_t *value)
{
	json_int_t depth = json_integer_value(value);
	if (depth < 1 || depth > SEARCH_DEPTH_MAX)
		return fault_set(reader->fault, 0, NULL, "it must be a whole number from 1 to %d", SEARCH_DEPTH_MAX);
	if (depth > reader->rules->search_depth)
		reader->rules->search_depth = (unsigned)depth;
	return 0;
}

/* These are what Claude Code's sandbox hides and leaves. The system's folders stay, or no program would start. */
int read_block_of_reads(struct reader *reader, json_t *value)
{
	static const struct {
		enum file_list list;
		const char *path;
	} rules[] = {
		{ DENY_READ, "~" },
		{ DENY_READ, "/home" },
		{ DENY_READ, "/root" },
		{ DENY_READ, "/mnt" },
		{ DENY_READ, "/media" },
		{ DENY_READ, "/srv" },
		{ ALLOW_READ, "~/.gitconfig" },
		{ ALLOW_READ, "~/.config/git/config" },
		{ ALLOW_READ, "~/.config/git/ignore" },
	};
	for (size_t i = 0; i < COUNT(rules); i++) {
		struct file_spelling spelling = { rules[i].list, FROM_DEFAULT, .layer = LAYER_OUTSIDE_WORK };
		if (file_rules_add(reader->rules, spelling, rules[i].path, reader->fault) < 0)
			return -EINVAL;
	}
	return 0;
}

static bool is_mask(json_t *entry)
{
	return field_is(entry, "mode", "mask");
}

/* Returns the text under `key` in an entry of the credentials, or NULL on failure. */
static const char *read_credential(const struct reader *reader, json_t *entry, const char *key)
{
	const char *text = field_text(entry, key);
	if (!text || (!is_mask(entry) && !field_is(entry, "mode", "deny"))) {
		fault_set(reader->fault, 0, NULL,
		          "each entry must have a \"%s\", and a \"mode\" that is \"deny\" or \"mask\"", key);
		return NULL;
	}
	return text;
}

int read_secret_file(struct reader *reader, json_t *value)
{
	if (is_disabled(reader) && !is_mask(value))
		return 0;
	if (!read_credential(reader, value, "path"))
		return -EINVAL;
	struct file_spelling spelling = spelling_in_section(reader, DENY_READ);
	int masked = is_mask(value) ? credentials_mask_file(reader, value, spelling) : 0;
	if (is_mask(value) && reader->file->is_trusted) /* an exception that was meant for stand-ins must not show it */
		spelling.layer = LAYER_MASKED;
	return masked ? MIN(masked, 0) : add_entry(reader, value, spelling);
}

int read_secret_variable(struct reader *reader, json_t *value)
{
	if (reader->part == PART_MASKED_VARIABLES && !is_mask(value))
		return 0;
	const char *name = read_credential(reader, value, "name");
	int masked = !name ? -EINVAL : is_mask(value) ? credentials_mask_variable(reader, value, name) : 0;
	return masked ? MIN(masked, 0) : file_rules_hide_variable(reader->rules, name, reader->fault);
}

int read_unhonoured(struct reader *reader, json_t *value)
{
	if (json_is_true(value) || json_array_size(value))
		reader_warn(reader,
		            "%s is left out: a secret goes only into headers, and only over TLS or to localhost",
		            reader->key);
	return 0;
}

static bool is_preset(json_t *value, const char *name)
{
	return strcmp(json_string_value(value) ?: "", name) == 0;
}

int read_preset(struct reader *reader, json_t *value)
{
	if (!is_preset(value, "none"))
		return is_preset(value, "standard")
		               ? 0
		               : fault_set(reader->fault, 0, NULL, "it must be \"standard\" or \"none\"");
	for (const struct settings_file *other = reader->settings->files; other; other = other->next) {
		if (other->kind == SOURCE_MANAGED &&
		    is_preset(value_in_holders(other, "credentials.preset"), "standard")) {
			reader_warn(reader, "credentials.preset is ignored, since managed settings have \"standard\"");
			return 0;
		}
	}
	reader->rules->shows_keys |= reader_may_grant(reader, "read your keys and tokens (credentials.preset)");
	return 0;
}

/* As in gitignore, a name with no slash before its end matches at any depth. */
static bool is_bare_name(struct bytes path, enum file_list list)
{
	if (list != ALLOW_WRITE)
		bytes_drop_suffix(&path, "/**");
	bytes_drop_suffix(&path, "/");
	return path.len && !bytes_has(path, "/") && !bytes_is(path, "~") && !bytes_is(path, ".") &&
	       !bytes_is(path, "..") && !bytes_is(path, "**");
}

/* `path` is what follows the tool's name and its bracket. */
static int add_permission(const struct reader *reader, enum file_list list, struct bytes path, json_t *entry)
{
	struct file_spelling spelling = { list, FROM_SETTINGS, reader->rules->places.work, .has_escapes = true };
	char text[PATH_MAX + sizeof("**/")];
	if (!bytes_drop_suffix(&path, ")"))
		return fault_set(reader->fault, 0, "Read(./.env)", "'%s' lacks its ')'", json_string_value(entry));
	path = bytes_trim(path);
	if (path.len && path.at[0] == '!') {
		reader_warn(reader, "the exception %.*s is left out", BYTES_ARGS(path));
		return 0;
	}
	if (path.len && path.at[0] == '/' && !(path.len > 1 && path.at[1] == '/')) {
		spelling.base = reader->place.permissions_base;
		snprintf(text, sizeof(text), ".%.*s", BYTES_ARGS(path));
		return path_rules_add(reader, spelling, bytes_of(text));
	}
	if (!is_bare_name(path, list))
		return path_rules_add(reader, spelling, path);
	snprintf(text, sizeof(text), "**/%.*s", BYTES_ARGS(path));
	/* A plain name at the top is a rule of its own, which holds even while it is missing. */
	bytes_drop_suffix(&path, "/**");
	bool has_own_rule = !bytes_has(path, "*?[") || bytes_has(path, "\\");
	int result = has_own_rule ? path_rules_add(reader, spelling, path) : 0;
	bool is_from_windows = path.len > 1 && path.at[1] == '\\' && strchr(".~", path.at[0]);
	return result < 0 || is_from_windows ? result : path_rules_add(reader, spelling, bytes_of(text));
}

/* An entry for Read grants nothing, since all is readable unless it is hidden. */
int read_path_permission(struct reader *reader, json_t *value)
{
	struct bytes text = bytes_trim(bytes_of(json_string_value(value) ?: ""));
	if (!reader_takes_permissions(reader) || !bytes_drop_prefix(&text, "Edit("))
		return 0;
	return add_permission(reader, ALLOW_WRITE, text, value) < 0
	               ? reader_pass_over_grant(reader, json_string_value(value))
	               : 0;
}

/* Claude Code passes over read(...) in small letters. It is a restriction all the same, so jaild keeps to it. */
int read_path_prohibition(struct reader *reader, json_t *value)
{
	struct bytes text = bytes_trim(bytes_of(json_string_value(value) ?: ""));
	if (bytes_drop_prefix_any_case(&text, "Read("))
		return add_permission(reader, DENY_READ, text, value);
	if (bytes_drop_prefix_any_case(&text, "Edit("))
		return add_permission(reader, DENY_WRITE, text, value);
	if (bytes_drop_prefix_any_case(&text, "Write("))
		reader_warn(reader, "Write(%.*s is left out, as in Claude Code; to deny it, write Edit(%.*s",
		            BYTES_ARGS(text), BYTES_ARGS(text));
	else if (bytes_is_any_case(text, "Read") || bytes_is_any_case(text, "Edit"))
		reader_warn(reader, "%.*s denies one of the agent's tools and no path, so it is left out",
		            BYTES_ARGS(text));
	return 0;
}
