#include "policy/files/from_settings.h"

#include "common/bytes.h"
#include "common/path.h"
#include "common/text.h"
#include "policy/files/real_path.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define MANAGED_READS "allowManagedReadPathsOnly"

/* One file, and where its paths start. */
struct source {
	struct file_rules *rules;
	const struct settings_files *files;
	const struct settings_file *file;
	bool is_projects;                /* it lies in a project's .claude, where whoever wrote the project put it */
	char sandbox_base[PATH_MAX];     /* of a relative path in "sandbox" */
	char permissions_base[PATH_MAX]; /* of a path in "permissions" that starts with one slash */
};

/* One of the two places in a file that can hold the sections. */
struct holder {
	struct source *source;
	json_t *object;
	const char *base;
	bool is_top_level;
	bool is_disabled; /* by a filesystem.disabled that counts */
};

static void find_bases(struct source *source)
{
	const struct file_places *places = &source->rules->places;
	const char *given = source->file->path, *slash = strrchr(given, '/'), *name = slash ? slash + 1 : given;
	char folder[PATH_MAX];
	struct real_path real, project;
	snprintf(folder, sizeof(folder), "%.*s", (int)(name - given), given);
	real_path_find(places->work, folder, NULL, &real);
	/* A pipe, such as /dev/stdin or /dev/fd/63, has no folder of its own. */
	if (strcmp(real.text, "/dev") == 0 || path_is_within(real.text, "/proc"))
		real_path_find(places->work, "", NULL, &real);
	/* .claude may be a link, and the project is then still the folder that has the link. */
	struct bytes above = bytes_of(folder);
	if (bytes_drop_suffix(&above, ".claude/") && (!above.len || above.at[above.len - 1] == '/')) {
		folder[above.len] = '\0';
		real_path_find(places->work, folder, NULL, &project);
		source->is_projects = true;
	} else {
		path_parent(real.text, project.text);
		source->is_projects = strcmp(strrchr(real.text, '/'), "/.claude") == 0;
	}
	bool is_local = strcmp(name, "settings.local.json") == 0;
	bool is_users = !is_local && places->claude_home && strcmp(real.text, places->claude_home) == 0;
	source->is_projects &= !is_users;
	path_join(is_users ? real.text : source->is_projects ? project.text : places->work, "", source->sandbox_base);
	path_join(!source->is_projects ? real.text
	          : is_local           ? places->work
	                               : project.text,
	          "", source->permissions_base);
}

static int add_trimmed(const struct source *source, struct file_spelling spelling, struct bytes text,
                       struct fault *fault)
{
	char path[PATH_MAX];
	if (!bytes_copy(spelling.is_literal ? text : bytes_trim(text), path, sizeof(path)))
		return fault_set(fault, 0, NULL, "a path is longer than %d bytes", PATH_MAX - 1);
	return file_rules_add(source->rules, spelling, path, fault);
}

static int refuse_key(const char *name, const char *const *known, size_t count, struct fault *fault)
{
	struct nearest nearest = { .to = name };
	for (size_t i = 0; i < count; i++) {
		if (strcmp(name, known[i]) == 0)
			return 0;
		nearest_consider(&nearest, known[i]);
	}
	return fault_set(fault, 0, "correcting or removing it; jaild-files(7) lists the keys",
	                 "unknown key \"%s\"; the nearest known key is \"%s\"", name, nearest.best);
}

/* A misspelt key would take its rules with it. */
static int check_keys(json_t *object, const char *const *known, size_t count, struct fault *fault)
{
	if (!json_is_object(object))
		return fault_set(fault, 0, "{ and } around its keys", "it must be an object");
	const char *name;
	json_t *value;
	json_object_foreach(object, name, value)
		if (refuse_key(name, known, count, fault) < 0)
			return -EINVAL;
	return 0;
}

static int check_switch(json_t *section, const char *key, struct fault *fault)
{
	json_t *value = json_object_get(section, key);
	return value && !json_is_boolean(value) ? fault_set(fault, 0, NULL, "%s: it must be true or false", key) : 0;
}

static int take_entry(const struct holder *holder, enum file_list list, json_t *entry, struct fault *fault)
{
	static const char *const keys[] = { "path", "literal" };
	struct file_spelling spelling = { list, FROM_SETTINGS, holder->base };
	if (json_is_object(entry)) {
		if (check_keys(entry, keys, COUNT(keys), fault) < 0 || check_switch(entry, "literal", fault) < 0)
			return -EINVAL;
		spelling.is_literal = json_is_true(json_object_get(entry, "literal"));
		entry = json_object_get(entry, "path");
	}
	if (!json_is_string(entry))
		return fault_set(fault, 0, "\"~/.ssh\", or {\"path\": \"a[1]\", \"literal\": true}",
		                 "each entry must be a path");
	return add_trimmed(holder->source, spelling, bytes_of(json_string_value(entry)), fault);
}

static int take_list(const struct holder *holder, json_t *section, const char *key, enum file_list list,
                     int (*take)(const struct holder *, enum file_list, json_t *, struct fault *), struct fault *fault)
{
	json_t *entries = json_object_get(section, key), *entry;
	if (entries && !json_is_array(entries))
		return fault_set(fault, 0, "[ and ] around its entries", "%s: it must be a list", key);
	size_t index;
	json_array_foreach(entries, index, entry)
		if (take(holder, list, entry, fault) < 0)
			return fault_locate(fault, "%s", key);
	return 0;
}

/* Whether another file has a filesystem section in which that switch is as given. */
static bool is_so_elsewhere(const struct source *source, const char *key, bool is_on)
{
	const struct settings_file *other;
	SLIST_FOREACH(other, source->files, link) {
		json_t *holders[] = { other->root, json_object_get(other->root, "sandbox") };
		for (size_t i = 0; other->root != source->file->root && i < COUNT(holders); i++) {
			json_t *section = json_object_get(holders[i], "filesystem");
			if (section && json_is_true(json_object_get(section, key)) == is_on)
				return true;
		}
	}
	return false;
}

static int open_everything(struct source *source, const char *why, struct fault *fault)
{
	source->rules->protects_no_names = true;
	warnings_add(source->rules->warnings, "%s, so everything is writable that no rule denies", why);
	return file_rules_add(source->rules, (struct file_spelling){ ALLOW_WRITE, FROM_SETTINGS }, "/", fault);
}

static bool is_disabled(const struct source *source, json_t *holder)
{
	return json_is_true(json_object_get(json_object_get(holder, "filesystem"), "disabled")) &&
	       !source->is_projects && !is_so_elsewhere(source, "disabled", false);
}

static bool may_allow_reads(const struct source *source, json_t *section)
{
	if (!json_array_size(json_object_get(section, "allowRead")) ||
	    json_is_true(json_object_get(section, MANAGED_READS)) || !is_so_elsewhere(source, MANAGED_READS, true))
		return true;
	warnings_add(source->rules->warnings, "allowRead is ignored, since another file has " MANAGED_READS);
	return false;
}

static int take_filesystem(const struct holder *holder, json_t *section, struct fault *fault)
{
	static const char *const keys[] = { "allowWrite", "denyWrite", "denyRead",       "allowRead",
		                            "disabled",   "default",   "allowGitConfig", MANAGED_READS };
	struct source *source = holder->source;
	struct file_rules *rules = source->rules;
	int result = check_keys(section, keys, COUNT(keys), fault) ?: check_switch(section, "disabled", fault);
	result = result ?: check_switch(section, "allowGitConfig", fault);
	result = result ?: check_switch(section, MANAGED_READS, fault);
	if (result < 0)
		return result;
	json_t *fallback = json_object_get(section, "default");
	bool allows_by_default = strcmp(json_string_value(fallback) ?: "", "allow") == 0;
	if (fallback && !allows_by_default && strcmp(json_string_value(fallback) ?: "", "deny") != 0)
		return fault_set(fault, 0, NULL, "default: it must be \"allow\" or \"deny\"");
	if (holder->is_disabled)
		return open_everything(source, "filesystem.disabled sets the file's lists aside", fault);
	if (json_is_true(json_object_get(section, "disabled")))
		warnings_add(rules->warnings,
		             "filesystem.disabled is ignored in a project's file, or if another has rules");
	if (holder->is_top_level && allows_by_default && !source->is_projects)
		result = open_everything(source, "filesystem.default is \"allow\"", fault);
	else if (allows_by_default)
		warnings_add(rules->warnings, "filesystem.default is ignored in Claude Code's settings");
	rules->may_write_git_config |= json_is_true(json_object_get(section, "allowGitConfig"));
	rules->lists_every_writable |= holder->is_top_level && json_object_get(section, "allowWrite");
	for (enum file_list list = 0; result == 0 && list < FILE_LISTS; list++)
		if (list != ALLOW_READ || may_allow_reads(source, section))
			result = take_list(holder, section, file_list_keys[list], list, take_entry, fault);
	return result;
}

/* Returns the text under `key` in an entry of the credentials, or NULL on failure. */
static const char *read_credential(const struct holder *holder, json_t *entry, const char *key, struct fault *fault)
{
	const char *text = json_string_value(json_object_get(entry, key));
	const char *mode = json_string_value(json_object_get(entry, "mode")) ?: "";
	if (!text || (strcmp(mode, "deny") != 0 && strcmp(mode, "mask") != 0)) {
		fault_set(fault, 0, NULL, "each entry must have a \"%s\", and a \"mode\" that is \"deny\" or \"mask\"",
		          key);
		return NULL;
	}
	if (strcmp(mode, "mask") == 0)
		warnings_add(holder->source->rules->warnings, "%s is denied, not masked: jaild does not open TLS",
		             text);
	return text;
}

static int take_secret_file(const struct holder *holder, enum file_list list, json_t *entry, struct fault *fault)
{
	/* Claude Code goes on masking files when its filesystem section is disabled. */
	bool is_mask = strcmp(json_string_value(json_object_get(entry, "mode")) ?: "", "mask") == 0;
	if (holder->is_disabled && (holder->is_top_level || !is_mask))
		return 0;
	const char *path = read_credential(holder, entry, "path", fault);
	struct file_spelling spelling = { list, FROM_SETTINGS, holder->base,
		                          json_is_true(json_object_get(entry, "literal")) };
	return path ? add_trimmed(holder->source, spelling, bytes_of(path), fault) : -EINVAL;
}

static int take_secret_variable(const struct holder *holder, enum file_list list, json_t *entry, struct fault *fault)
{
	const char *name = read_credential(holder, entry, "name", fault);
	return name ? file_rules_hide_variable(holder->source->rules, name, fault) : -EINVAL;
}

static int take_credentials(const struct holder *holder, json_t *section, struct fault *fault)
{
	static const char *const keys[] = { "files", "envVars", /* for masking: */ "allowPlaintextInject", "awsPairs",
		                            "sigv4" };
	int result = check_keys(section, keys, COUNT(keys), fault);
	result = result ?: take_list(holder, section, "files", DENY_READ, take_secret_file, fault);
	return result ?: take_list(holder, section, "envVars", DENY_READ, take_secret_variable, fault);
}

/* Whether a key of the holder is, or leads to, a list that belongs in `section` and would be overlooked there. */
static bool is_stray(const struct holder *holder, const char *key, json_t *value, const char *section, const char *list)
{
	if (strcmp(key, section) == 0)
		return false;
	const char *dot = strrchr(key, '.'); /* manuals write sandbox.filesystem.denyRead */
	bool is_holder = holder->is_top_level && strcmp(key, "sandbox") == 0;
	return strcasecmp(dot ? dot + 1 : key, list) == 0 || json_object_get(value, list) ||
	       (!is_holder && json_object_get(json_object_get(value, section), list));
}

static int refuse_strays(const struct holder *holder, const char *key, json_t *value, struct fault *fault)
{
	for (size_t list = 0; list < FILE_LISTS; list++)
		if (is_stray(holder, key, value, "filesystem", file_list_keys[list]))
			return fault_set(fault, 0,
			                 "{\"filesystem\": {\"denyRead\": [...]}}, alone or inside \"sandbox\"",
			                 "\"%s\" is outside the filesystem section", file_list_keys[list]);
	if (is_stray(holder, key, value, "credentials", "envVars") ||
	    strncmp(key, "sandbox.credentials", strlen("sandbox.credentials")) == 0)
		return fault_set(fault, 0, "{\"credentials\": {\"envVars\": [...]}}, alone or inside \"sandbox\"",
		                 "\"%s\" holds credentials outside the credentials section", key);
	if (!holder->is_top_level && strcmp(key, "permissions") == 0)
		return fault_set(fault, 0, "moving it to the top level", "\"permissions\" is inside \"sandbox\"");
	return 0;
}

static int take_holder(const struct holder *holder, struct fault *fault)
{
	static const struct {
		const char *name;
		int (*take)(const struct holder *holder, json_t *section, struct fault *fault);
	} sections[] = { { "filesystem", take_filesystem }, { "credentials", take_credentials } };
	const char *prefix = holder->is_top_level ? "" : "sandbox.", *key;
	json_t *value;
	json_object_foreach(holder->object, key, value) {
		struct nearest nearest = { .to = key };
		for (size_t i = 0; i < COUNT(sections); i++) {
			nearest_consider(&nearest, sections[i].name);
			if (strcmp(key, sections[i].name) == 0 && sections[i].take(holder, value, fault) < 0)
				return fault_locate(fault, "%s%s", prefix, key);
		}
		if (strcmp(key, nearest.best) != 0 && nearest_is_close(&nearest))
			return fault_set(fault, 0, "correcting it",
			                 "unknown section \"%s%s\"; the nearest known one is \"%s\"", prefix, key,
			                 nearest.best);
		if (refuse_strays(holder, key, value, fault) < 0)
			return -EINVAL;
	}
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

static int take_permission_path(const struct source *source, enum file_list list, struct bytes path,
                                struct fault *fault)
{
	struct file_spelling spelling = { list, FROM_SETTINGS, source->rules->places.work };
	char text[PATH_MAX + sizeof("**/")];
	if (path.len && path.at[0] == '!') {
		warnings_add(source->rules->warnings, "the exception %.*s is left out", BYTES_ARGS(path));
		return 0;
	}
	if (path.len && path.at[0] == '/' && !(path.len > 1 && path.at[1] == '/')) {
		spelling.base = source->permissions_base;
		snprintf(text, sizeof(text), ".%.*s", BYTES_ARGS(path));
		return add_trimmed(source, spelling, bytes_of(text), fault);
	}
	if (!is_bare_name(path, list))
		return add_trimmed(source, spelling, path, fault);
	snprintf(text, sizeof(text), "**/%.*s", BYTES_ARGS(path));
	/* A plain name at the top is a rule of its own, which holds even while it is missing. */
	bytes_drop_suffix(&path, "/**");
	return (bytes_has(path, "*?[") ? 0 : add_trimmed(source, spelling, path, fault))
	               ?: add_trimmed(source, spelling, bytes_of(text), fault);
}

/* `list` is the one that an Edit entry joins. An allow for Read joins none, since all is readable unless denied. */
static int take_permission(const struct holder *holder, enum file_list list, json_t *entry, struct fault *fault)
{
	struct bytes text = bytes_trim(bytes_of(json_string_value(entry) ?: ""));
	if (list == DENY_WRITE && bytes_drop_prefix(&text, "Write(")) {
		warnings_add(holder->source->rules->warnings,
		             "Write(%.*s is left out, as in Claude Code; to deny it, write Edit(%.*s", BYTES_ARGS(text),
		             BYTES_ARGS(text));
		return 0;
	}
	if (list == DENY_WRITE && (bytes_is(text, "Read") || bytes_is(text, "Edit")))
		warnings_add(holder->source->rules->warnings,
		             "%.*s denies one of the agent's tools and no path, so it is left out", BYTES_ARGS(text));
	if (list == DENY_WRITE && bytes_drop_prefix(&text, "Read("))
		list = DENY_READ;
	else if (!bytes_drop_prefix(&text, "Edit("))
		return 0;
	if (!bytes_drop_suffix(&text, ")"))
		return fault_set(fault, 0, "Read(./.env)", "'%s' lacks its ')'", json_string_value(entry));
	return take_permission_path(holder->source, list, bytes_trim(text), fault);
}

/* The section has many keys that are none of jaild's business, so only one that is nearly "deny" is an error. */
static int check_permissions(json_t *permissions, struct fault *fault)
{
	if (permissions && !json_is_object(permissions))
		return fault_set(fault, 0, "{\"deny\": [\"Read(./.env)\"]}", "it must be an object");
	const char *key;
	json_t *value;
	json_object_foreach(permissions, key, value) {
		struct nearest nearest = { .to = key };
		nearest_consider(&nearest, "deny");
		if (strcmp(key, "deny") != 0 && (nearest.distance <= 1 || strcasecmp(key, "denied") == 0))
			return fault_set(fault, 0, "correcting it",
			                 "unknown key \"%s\"; the nearest known key is \"deny\"", key);
	}
	return 0;
}

static int take_depth(struct file_rules *rules, json_t *depth, struct fault *fault)
{
	json_int_t value = json_integer_value(depth);
	if (depth && (value < 1 || value > SEARCH_DEPTH_MAX))
		return fault_set(fault, 0, NULL, "mandatoryDenySearchDepth: it must be a whole number from 1 to %d",
		                 SEARCH_DEPTH_MAX);
	if (value > rules->search_depth)
		rules->search_depth = (unsigned)value;
	return 0;
}

static int take_file(struct source *source, struct fault *fault)
{
	json_t *root = source->file->root, *permissions = json_object_get(root, "permissions");
	find_bases(source);
	json_t *inner = json_object_get(root, "sandbox");
	const struct holder top = { source, root, source->rules->places.work, true, is_disabled(source, root) };
	const struct holder sandbox = { source, inner, source->sandbox_base, false, is_disabled(source, inner) };
	if (take_holder(&top, fault) < 0 || take_holder(&sandbox, fault) < 0)
		return -EINVAL;
	if (check_permissions(permissions, fault) < 0 ||
	    take_list(&top, permissions, "allow", ALLOW_WRITE, take_permission, fault) < 0 ||
	    take_list(&top, permissions, "deny", DENY_WRITE, take_permission, fault) < 0)
		return fault_locate(fault, "permissions");
	return take_depth(source->rules, json_object_get(root, "mandatoryDenySearchDepth"), fault);
}

int from_settings_read(struct file_rules *rules, const struct settings_files *files, struct fault *fault)
{
	const struct settings_file *file;
	SLIST_FOREACH(file, files, link) {
		struct source source = { rules, files, file };
		size_t first_warning = rules->warnings->count;
		rules->file = file;
		int result = take_file(&source, fault);
		rules->file = NULL;
		warnings_locate(rules->warnings, first_warning, file->path);
		if (result < 0)
			return fault_locate(fault, "%s", file->path);
	}
	return 0;
}
