#include "jaild/agent/sources.h"

#include "common/fd.h"
#include "common/listing.h"
#include "common/path.h"
#include "policy/files/git.h"
#include "policy/settings.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MANAGED_FOLDER "/etc/claude-code"

static struct source *find_same(struct sources *sources, const struct stat *file)
{
	struct stat other;
	for (struct source *source = sources->items; source < sources->items + sources->count; source++)
		if (source->kind != SOURCE_ARGUMENT && stat(source->path, &other) == 0 &&
		    other.st_dev == file->st_dev && other.st_ino == file->st_ino)
			return source;
	return NULL;
}

static int add(struct sources *sources, enum source_kind kind, const char *path, json_t *root, struct fault *fault)
{
	if (!root)
		return -EINVAL;
	if (sources->count == SOURCES_MAX)
		return fault_set(fault, 0, NULL, "more than %d settings files", SOURCES_MAX);
	struct source *source = &sources->items[sources->count++];
	*source = (struct source){ kind, strdup(path), root, kind != SOURCE_PROJECT && kind != SOURCE_SERVERS };
	return source->path ? 0 : fault_no_memory(fault);
}

/* It is Claude Code's own, and holds what users have typed. One that does not parse, Claude Code sets aside too. */
static json_t *read_state(const char *path)
{
	AUTO_FREE char *text = NULL;
	ssize_t length = file_read(path, AGENT_STATE_MAX, &text);
	return (length < 0 ? NULL : json_loadb(text, (size_t)length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL))
	               ?: json_object();
}

static int add_file(struct sources *sources, enum source_kind kind, const char *folder, const char *name,
                    struct fault *fault)
{
	char path[PATH_MAX];
	struct stat status;
	errno = ENAMETOOLONG;
	if (!path_join(folder, name, path) || stat(path, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR
		               ? 0
		               : fault_set(fault, errno, NULL, "cannot read %s in %s", name, folder);
	/* A project could make it a link to a terminal or a FIFO. */
	if (!S_ISREG(status.st_mode))
		return fault_set(fault, 0, "removing it", "%s is not a regular file", path);
	const struct source *same = find_same(sources, &status);
	/* Claude Code's own sandbox leaves empty files behind. */
	if (!status.st_size || (same && source_holds_rules(same) == (kind < SOURCE_STATE) && kind != SOURCE_MANAGED))
		return 0;
	return add(sources, kind, path, kind == SOURCE_STATE ? read_state(path) : settings_read(path, fault), fault);
}

static int add_managed(struct sources *sources, const char *claude_home, struct fault *fault)
{
	int result = add_file(sources, SOURCE_MANAGED, MANAGED_FOLDER, "managed-settings.json", fault);
	glob_t parts = { 0 };
	glob(MANAGED_FOLDER "/managed-settings.d/*.json", 0, NULL, &parts);
	for (size_t i = 0; i < parts.gl_pathc; i++)
		result = result ?: add_file(sources, SOURCE_MANAGED, "/", parts.gl_pathv[i] + 1, fault);
	globfree(&parts);
	return result ?: add_file(sources, SOURCE_MANAGED, claude_home, "remote-settings.json", fault);
}

static bool is_repository(const char *folder)
{
	char path[PATH_MAX];
	return path_join(folder, ".git", path) && access(path, F_OK) == 0;
}

/* The top of the repository, or the root if there is none. */
static void find_top(const char *work, char out[PATH_MAX])
{
	for (path_join(work, "", out); out[1] && !is_repository(out);)
		path_parent(out, out);
}

/* For a linked worktree: the working tree of the repository that it shares. */
static bool find_main_tree(const char *top, char out[PATH_MAX])
{
	struct real_path shared;
	return git_find_shared_repository(top, &shared) && path_parent(shared.text, out);
}

/* Local settings are also read from the top of the repository, and from that of its main working tree. */
static int add_local(struct sources *sources, struct fault *fault)
{
	static const char name[] = ".claude/settings.local.json";
	char top[PATH_MAX], main_tree[PATH_MAX];
	find_top(sources->work, top);
	if (find_main_tree(top, main_tree) && add_file(sources, SOURCE_PROJECT, main_tree, name, fault) < 0)
		return -EINVAL;
	if (is_repository(top) && add_file(sources, SOURCE_PROJECT, top, name, fault) < 0)
		return -EINVAL;
	return add_file(sources, SOURCE_PROJECT, sources->work, name, fault);
}

static int add_servers(struct sources *sources, struct fault *fault)
{
	char folder[PATH_MAX];
	int result = 0;
	for (path_join(sources->work, "", folder); result == 0 && folder[1]; path_parent(folder, folder))
		result = add_file(sources, SOURCE_SERVERS, folder, ".mcp.json", fault);
	return result;
}

struct search {
	struct sources *sources;
	const char *claude_home; /* real */
	json_t *seen;            /* the real paths of folders, since links can form a loop */
	size_t names, depth;
	struct fault *fault;
	int result;
};

/* Returns its length. Claude Code is lenient about how it starts and ends, so this errs on the long side. */
static size_t measure_front_matter(const char *text, size_t length)
{
	struct bytes start = { (const uint8_t *)text, length };
	bytes_drop_prefix(&start, "\xef\xbb\xbf");
	start = bytes_trim(start);
	if (!bytes_drop_prefix(&start, "---"))
		return 0;
	start = bytes_trim(start);
	const char *end = strstr((const char *)start.at, "\n---\n") ?: strstr((const char *)start.at, "\n---\r\n");
	return end ? (size_t)(end - text) : length;
}

static int add_extension(struct sources *sources, const char *real, bool is_plugin, struct fault *fault)
{
	AUTO_FREE char *text = NULL;
	ssize_t length = is_plugin ? 0 : file_read(real, EXTENSION_BYTES_MAX, &text);
	if (length < 0)
		return fault_set(fault, (int)-length, NULL, "cannot read %s", real);
	json_t *value = text ? json_stringn_nocheck(text, measure_front_matter(text, (size_t)length)) : json_null();
	return json_object_set_new_nocheck(sources->extensions, real, value) < 0 ? fault_no_memory(fault) : 0;
}

static bool is_within_limits(const struct search *search)
{
	return search->names < EXTENSION_SEARCH_MAX && search->depth < EXTENSION_DEPTH_MAX;
}

/* Claude Code loads nothing from these. */
static bool is_passed_over(const char *name)
{
	return strcmp(name, ".git") == 0 || strcmp(name, "node_modules") == 0;
}

static void descend(struct search *search, const char *folder, listing_visit *visit)
{
	search->depth++;
	listing_each(folder, visit, search);
	search->depth--;
}

/* For each name in and below the folders of extensions. Claude Code follows links there. */
static bool on_extension(void *owner, const char *path, const char *name, mode_t type)
{
	struct search *search = owner;
	struct real_path real;
	real_path_find("/", path, NULL, &real);
	bool is_plugin = strcmp(name, ".claude-plugin") == 0;
	search->names++;
	if (!is_within_limits(search)) {
		search->result = fault_set(search->fault, 0, NULL, "too much to search for skills at %s", path);
	} else if (is_plugin || (S_ISREG(real.type) && fnmatch("*.md", name, FNM_CASEFOLD) == 0)) {
		search->result = add_extension(search->sources, real.text, is_plugin, search->fault);
	} else if (S_ISDIR(real.type) && !is_passed_over(name) && !json_object_get(search->seen, real.text)) {
		json_object_set_new_nocheck(search->seen, real.text, json_true());
		descend(search, path, on_extension);
	}
	return search->result == 0;
}

static void search_claude_folder(struct search *search, const char *project)
{
	static const char *const names[] = { ".claude/skills", ".claude/agents", ".claude/commands" };
	char path[PATH_MAX];
	struct real_path real;
	real_path_find(project, ".claude", NULL, &real);
	if (strcmp(real.text, search->claude_home) == 0) /* those are the user's own */
		return;
	for (size_t i = 0; search->result == 0 && i < COUNT(names); i++)
		if (path_join(project, names[i], path))
			on_extension(search, path, names[i], 0);
}

/* Claude Code loads a subfolder's skills once it has read a file there. */
static bool on_project_entry(void *owner, const char *path, const char *name, mode_t type)
{
	struct search *search = owner;
	search->names++;
	if (!is_within_limits(search))
		search->sources->is_search_cut_short = true;
	else if (strcmp(name, ".claude") == 0)
		search_claude_folder(search, path_parent(path, (char[PATH_MAX]){ "" }));
	else if (S_ISDIR(type) && !is_passed_over(name))
		descend(search, path, on_project_entry);
	return search->result == 0 && is_within_limits(search);
}

static int add_extensions(struct sources *sources, const struct agent_arguments *arguments, const char *claude_home,
                          struct fault *fault)
{
	json_auto_t *seen = json_object();
	if (!seen || !(sources->extensions = json_object()))
		return fault_no_memory(fault);
	struct real_path home, real;
	real_path_find("/", claude_home, NULL, &home);
	struct search search = { sources, home.text, seen, .fault = fault };
	char top[PATH_MAX], folder[PATH_MAX];
	find_top(sources->work, top);
	for (path_join(sources->work, "", folder); folder[1] && path_is_within(folder, top);
	     path_parent(folder, folder))
		search_claude_folder(&search, folder);
	if (find_main_tree(top, folder))
		search_claude_folder(&search, folder);
	size_t index;
	json_t *added;
	json_array_foreach(arguments->added_folders, index, added) {
		real_path_find(sources->work, json_string_value(added), NULL, &real);
		search_claude_folder(&search, real.text);
	}
	if (search.result == 0)
		descend(&search, sources->work, on_project_entry);
	return search.result;
}

/* Returns how many lay at or below the path. */
static size_t trust_extensions(struct sources *sources, const char *path)
{
	struct real_path real;
	real_path_find(sources->work, path, NULL, &real);
	size_t before = json_object_size(sources->extensions);
	const char *key;
	json_t *value;
	void *next;
	json_object_foreach_safe(sources->extensions, next, key, value) if (path[0] && path_is_within(key, real.text))
	        json_object_del(sources->extensions, key);
	return before - json_object_size(sources->extensions);
}

static int add_named(struct sources *sources, const char *path, struct fault *fault)
{
	if (trust_extensions(sources, path))
		return 0;
	struct stat status;
	struct source *same = stat(path, &status) == 0 ? find_same(sources, &status) : NULL;
	if (!same)
		return add(sources, SOURCE_NAMED, path, settings_read(path, fault), fault);
	same->is_trusted = true;
	return 0;
}

/* Where Claude Code keeps the user's settings, and where its state. */
static int find_homes(const char *work, char claude_home[PATH_MAX], char state_folder[PATH_MAX], struct fault *fault)
{
	const char *chosen = getenv("CLAUDE_CONFIG_DIR"), *home = getenv("HOME");
	bool is_chosen = chosen && chosen[0];
	if (!is_chosen && !(home && home[0] == '/'))
		return fault_set(fault, 0, "setting HOME", "cannot tell where Claude Code's settings are");
	const char *folder = is_chosen ? chosen : home;
	if (!path_join(folder[0] == '/' ? "/" : work, folder + (folder[0] == '/'), state_folder) ||
	    !path_join(path_simplify(state_folder), is_chosen ? "" : ".claude", claude_home))
		return fault_set(fault, ENAMETOOLONG, NULL, "cannot find Claude Code's settings");
	return 0;
}

int sources_find(struct sources *sources, const struct agent_arguments *arguments, const char *const *named,
                 size_t named_count, struct fault *fault)
{
	char claude_home[PATH_MAX], state_folder[PATH_MAX];
	if (!(sources->work = getcwd(NULL, 0)))
		return fault_set(fault, errno, NULL, "cannot find the working folder");
	int result = find_homes(sources->work, claude_home, state_folder, fault);
	if (agent_arguments_want(arguments, "user"))
		result = result ?: add_file(sources, SOURCE_USER, claude_home, "settings.json", fault);
	if (agent_arguments_want(arguments, "project"))
		result = result ?: add_file(sources, SOURCE_PROJECT, sources->work, ".claude/settings.json", fault);
	if (agent_arguments_want(arguments, "local"))
		result = result ?: add_local(sources, fault);
	result = result ?: add(sources, SOURCE_ARGUMENT, "claude's arguments", arguments->settings, fault);
	result = result ?: add_managed(sources, claude_home, fault);
	result = result ?: add_file(sources, SOURCE_STATE, state_folder, ".claude.json", fault);
	result = result ?: add_file(sources, SOURCE_STATE, MANAGED_FOLDER, "managed-mcp.json", fault);
	result = result ?: add_servers(sources, fault);
	if (agent_arguments_want(arguments, "project"))
		result = result ?: add_extensions(sources, arguments, claude_home, fault);
	for (size_t i = 0; i < named_count; i++)
		result = result ?: add_named(sources, named[i], fault);
	return result;
}

bool sources_sandbox_switch(const struct sources *sources, const char *key, bool fallback)
{
	for (const struct source *source = sources->items; source < sources->items + sources->count; source++) {
		json_t *value = json_object_get(json_object_get(source->root, "sandbox"), key);
		if (json_is_boolean(value) && source_holds_rules(source) && source->kind != SOURCE_NAMED)
			fallback = json_is_true(value);
	}
	return fallback;
}
