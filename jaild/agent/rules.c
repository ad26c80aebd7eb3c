#include "jaild/agent/rules.h"

#include "common/path.h"
#include "policy/files/real_path.h"

#include <errno.h>
#include <string.h>

#define UNLESS_NAMED "a project's file can grant that only if -c names it"

struct pruning {
	const struct source *source;
	const char *work;
	struct warnings *warnings;
	const struct file_plan *users_plan; /* what the trusted files and the options alone come to */
};

static void warn(const struct pruning *pruning, const char *what, const char *detail, const char *why)
{
	warnings_add(pruning->warnings, "%s: ignored %s%s%s: %s", pruning->source->path, what, detail[0] ? " " : "",
	             detail, why);
}

static void drop_key(const struct pruning *pruning, json_t *section, const char *key, const char *why)
{
	json_t *value = json_object_get(section, key);
	if (value && !json_is_false(value) && !(json_is_array(value) && !json_array_size(value)))
		warn(pruning, key, "", why);
	json_object_del(section, key);
}

/* Such a path starts at the folder that holds the file's .claude. A link may lead out, and a wildcard may match one. */
static bool stays_in_project(const struct pruning *pruning, struct bytes path, struct real_path *real)
{
	char text[PATH_MAX], folder[PATH_MAX];
	path = bytes_trim(path);
	bytes_drop_suffix(&path, "/**");
	if (!path.len || bytes_has(path, "*?[") || !bytes_copy(path, text, sizeof(text)) || text[0] == '~')
		return false;
	real_path_find(path_parent(path_parent(pruning->source->path, folder), folder), text, NULL, real);
	return !real->obstacle && path_is_within(real->text, pruning->work);
}

static const char *path_of_entry(json_t *entry)
{
	return json_string_value(json_object_get(entry, "path") ?: entry) ?: "";
}

/* The project is writable anyway, so its own paths need no warning. Kept, one could open what the user has hidden. */
static void drop_writes(const struct pruning *pruning, json_t *section, const char *key)
{
	json_t *list = json_object_get(section, key), *entry;
	size_t index;
	struct real_path real;
	json_array_foreach(list, index, entry)
		if (!stays_in_project(pruning, bytes_of(path_of_entry(entry)), &real))
			warn(pruning, key, path_of_entry(entry), UNLESS_NAMED);
	json_array_clear(list);
}

/* In these, /x is relative to the project and //x is absolute. */
static bool edit_stays_in_project(const struct pruning *pruning, struct bytes path)
{
	bytes_drop_suffix(&path, ")");
	path = bytes_trim(path);
	bytes_drop_prefix(&path, "/");
	for (size_t i = 0; i < path.len; i++)
		if (strchr("*?[", path.at[i]))
			path.len = i;
	struct real_path real;
	return !path.len || stays_in_project(pruning, path, &real);
}

static void drop_edits(const struct pruning *pruning, json_t *list)
{
	for (size_t i = json_array_size(list); i > 0; i--) {
		const char *text = json_string_value(json_array_get(list, i - 1)) ?: "";
		struct bytes path = bytes_trim(bytes_of(text));
		if (!bytes_drop_prefix(&path, "Edit("))
			continue;
		if (!edit_stays_in_project(pruning, path))
			warn(pruning, text, "for shell commands", UNLESS_NAMED);
		json_array_remove(list, i - 1);
	}
}

/* A project can make exceptions to what it hides itself. Each is kept as the very path that was judged. */
static void prune_reads(const struct pruning *pruning, json_t *list)
{
	for (size_t i = json_array_size(list); i > 0; i--) {
		const char *path = path_of_entry(json_array_get(list, i - 1));
		struct real_path real;
		if (stays_in_project(pruning, bytes_of(path), &real) &&
		    file_plan_judge(pruning->users_plan, real.text).access != ACCESS_HIDDEN &&
		    json_array_set_new(list, i - 1, json_pack("{s:s, s:b}", "path", real.text, "literal", true)) == 0)
			continue;
		warn(pruning, "allowRead", path, UNLESS_NAMED);
		json_array_remove(list, i - 1);
	}
}

/* A quiet rule would hide a denial from the user, and from --on-deny. */
static void make_denials_loud(const struct pruning *pruning, json_t *network)
{
	json_t *quiet = json_object_get(network, "quietlyDeniedDomains");
	if (!json_array_size(quiet))
		return;
	if (!json_object_get(network, "deniedDomains"))
		json_object_set_new(network, "deniedDomains", json_array());
	json_array_extend(json_object_get(network, "deniedDomains"), quiet);
	warnings_add(pruning->warnings, "%s: quietlyDeniedDomains is read as deniedDomains, unless -c names the file",
	             pruning->source->path);
	json_object_del(network, "quietlyDeniedDomains");
}

static void prune(const struct pruning *pruning, json_t *document)
{
	const struct source *source = pruning->source;
	json_t *sandbox = json_object_get(document, "sandbox"), *permissions = json_object_get(document, "permissions");
	json_t *network = json_object_get(sandbox, "network"), *filesystem = json_object_get(sandbox, "filesystem");
	drop_key(pruning, sandbox, "excludedCommands", "every command runs in the jail");
	if (source->kind != SOURCE_MANAGED) {
		drop_key(pruning, network, "allowManagedDomainsOnly", "it counts only in managed settings");
		drop_key(pruning, filesystem, "allowManagedReadPathsOnly", "it counts only in managed settings");
	}
	if (source->kind == SOURCE_PROJECT) {
		drop_key(pruning, network, "publish", "a project's file cannot open a port of this machine");
		drop_key(pruning, network, "parentProxy", "a project's file cannot choose a proxy");
	}
	if (source->is_trusted)
		return;
	make_denials_loud(pruning, network);
	drop_key(pruning, filesystem, "allowGitConfig", UNLESS_NAMED);
	drop_key(pruning, filesystem, "disabled", "a project's file cannot switch file rules off");
	drop_writes(pruning, filesystem, "allowWrite");
	drop_writes(pruning, permissions, "additionalDirectories");
	drop_edits(pruning, json_object_get(permissions, "allow"));
	prune_reads(pruning, json_object_get(filesystem, "allowRead"));
}

/* Claude Code reads no network or filesystem section at the top level, so neither does this. */
static json_t *copy_sections(const struct source *source, bool has_own_permissions)
{
	json_t *document = json_pack("{s:{}, s:{}}", "sandbox", "permissions"), *value;
	const char *key;
	json_object_foreach(source->root, key, value)
		if (json_object_get(document, key) && json_object_set_new(document, key, json_deep_copy(value)) < 0)
			return NULL;
	if (!has_own_permissions)
		json_object_del(json_object_get(document, "permissions"), "allow");
	return document;
}

/* These are relative to the working folder, whichever file names them, so they get a document of their own. */
static void add_folders(json_t *writable, json_t *folders)
{
	size_t index;
	json_t *folder;
	json_array_foreach(folders, index, folder)
		json_array_append_new(writable, json_pack("{s:O, s:b}", "path", folder, "literal", true));
}

static bool is_not_unix(const struct rule *rule, const void *context)
{
	return !rule_is_unix(rule) && rule->kind != RULE_DATAGRAMS;
}

/* Rules are told apart by their kind, and not by their key: a unix socket can be named under several. */
static int merge(const struct pruning *pruning, const struct ruleset *from, struct ruleset *to, bool may_be_unix,
                 struct fault *fault)
{
	for (size_t i = 0; i < from->count; i++) {
		const struct rule *rule = &from->entries[i].rule;
		if (!may_be_unix && !is_not_unix(rule, NULL))
			warn(pruning, rule->text, "", UNLESS_NAMED);
		else if (ruleset_add(to, rule, fault) < 0)
			return -EINVAL;
	}
	return 0;
}

static int take(struct source *source, const struct pruning *pruning, json_t *document, struct settings *settings,
                struct fault *fault)
{
	struct policy *policy = &settings->policy;
	struct ruleset allow = policy->allow, deny = policy->deny;
	policy->allow = policy->deny = (struct ruleset){ 0 };
	int result = document ? settings_take(settings, source->path, document, fault) : fault_no_memory(fault);
	source->allow = policy->allow;
	source->deny = policy->deny;
	policy->allow = allow;
	policy->deny = deny;
	result = result ?: merge(pruning, &source->allow, &policy->allow, source->is_trusted, fault);
	result = result ?: merge(pruning, &source->deny, &policy->deny, true, fault);
	if (!source->is_trusted)
		ruleset_keep_if(&source->allow, is_not_unix, NULL);
	ruleset_seal(&source->allow);
	ruleset_seal(&source->deny);
	return result;
}

static bool has_managed_permissions_only(const struct sources *sources)
{
	for (const struct source *source = sources->items; source < sources->items + sources->count; source++)
		if (source->kind == SOURCE_MANAGED &&
		    json_is_true(json_object_get(source->root, "allowManagedPermissionRulesOnly")))
			return true;
	return false;
}

static int load_source(const struct sources *sources, struct source *source, const struct file_plan *users_plan,
                       json_t *writable, struct settings *settings, struct fault *fault)
{
	struct pruning pruning = { source, sources->work, &settings->warnings, users_plan };
	bool is_claudes = source->kind != SOURCE_NAMED;
	bool has_own_permissions = source->kind == SOURCE_MANAGED || !has_managed_permissions_only(sources);
	json_t *document = is_claudes ? copy_sections(source, has_own_permissions) : json_incref(source->root);
	if (is_claudes)
		prune(&pruning, document);
	add_folders(writable, json_object_get(json_object_get(document, "permissions"), "additionalDirectories"));
	return take(source, &pruning, document, settings, fault);
}

static bool allows_reads(const struct source *source)
{
	json_t *filesystem = json_object_get(json_object_get(source->root, "sandbox"), "filesystem");
	return json_array_size(json_object_get(filesystem, "allowRead")) > 0;
}

/* Comes after the trusted files. To learn what those hide takes a survey of the disk, so that is made only if needed.
 */
static int load_untrusted(struct sources *sources, json_t *writable, struct options *options, struct fault *fault)
{
	struct settings trusted = { .files = options->settings.files };
	struct file_options users = { .flags = options->files.flags, .flag_count = options->files.flag_count };
	int result = 0;
	for (struct source *source = sources->items; source < sources->items + sources->count; source++) {
		if (source->is_trusted || !source_holds_rules(source))
			continue;
		if (!users.work && allows_reads(source))
			result = result ?: file_options_apply(&users, &trusted, &options->user, true, fault);
		result = result ?: load_source(sources, source, &users.plan, writable, &options->settings, fault);
	}
	file_plan_free(&users.plan);
	file_rules_free(&users.rules);
	free(users.work);
	free(users.home);
	free(users.claude_home);
	warnings_free(&trusted.warnings);
	return result;
}

int agent_rules_load(struct sources *sources, const struct agent_arguments *arguments, struct options *options,
                     struct fault *fault)
{
	struct settings *settings = &options->settings;
	json_auto_t *writable = json_array();
	if (sources->is_search_cut_short)
		warnings_add(&settings->warnings,
		             "%s is too large to search whole: a skill in a subfolder could have a hook that runs "
		             "outside the jail",
		             sources->work);
	add_folders(writable, arguments->added_folders);
	for (struct source *source = sources->items; source < sources->items + sources->count; source++)
		if (source->is_trusted && source_holds_rules(source) &&
		    load_source(sources, source, NULL, writable, settings, fault) < 0)
			return -EINVAL;
	if (load_untrusted(sources, writable, options, fault) < 0)
		return -EINVAL;
	if (!json_array_size(writable))
		return 0;
	json_t *document = json_pack("{s:{s:{s:O}}}", "sandbox", "filesystem", "allowWrite", writable);
	return document ? settings_take(settings, "claude's added folders", document, fault) : fault_no_memory(fault);
}
