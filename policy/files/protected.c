#include "policy/files/protected.h"

#include "common/listing.h"
#include "common/path.h"
#include "policy/files/advice.h"
#include "policy/files/denied_paths.h"
#include "policy/files/git/repository.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

// clang-format off
static const char *const in_any_folder[] = {
	/* Shells and tools. git.c has the files of a repository. */
	".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".profile", ".zshrc", ".zshenv", ".zprofile", ".zlogin",
	".zlogout", ".bash_aliases", ".gitconfig", ".gitmodules", ".ripgreprc",
	/* Editors and agents. */
	".vscode", ".idea", ".mcp.json", ".codex", ".agents", ".gemini", ".opencode", "opencode.json", "opencode.jsonc",
	".cursor", ".pi", ".amp", ".aider.conf.yml", ".github/hooks", ".github/copilot", ".github/extensions", ".github/mcp.json",
	".claude/settings.json", ".claude/settings.local.json", ".claude/scheduled_tasks.json", ".claude/agents",
	".claude/commands", ".claude/hooks", ".claude/skills", ".claude/workflows", ".claude/launch.json",
	".claude/routines", ".claude/output-styles", ".claude/loop.md", ".claude/.cc-writes",
};

static const char *const in_the_home[] = {
	".claude", ".claude.json", ".claude/.credentials.json", ".claude/plugins", ".claude/shell-snapshots",
	".config/git", ".config/fish", ".config/autostart", ".config/systemd",
	".ssh/config", ".ssh/rc", ".ssh/authorized_keys",
};
// clang-format on

struct protector {
	struct file_plan *plan;
	const struct file_rules *rules;
	struct fault *fault;
	int result;
	unsigned depth; /* of the folder that is being searched, below the writable one */
};

static const struct file_node PROTECTION = { .marks = MARK_PROTECTED };

static bool is_writable_by_rule(const struct file_plan *plan, const char *path)
{
	return file_plan_judge(plan, path).access == ACCESS_WRITABLE && file_plan_grants_writing(plan, path);
}

/* A hidden folder can have an exception that is writable, so hiding it must not take the protection off its names. */
static bool may_hold_writable(const struct file_plan *plan, const char *folder)
{
	enum file_access access = file_plan_judge(plan, folder).access;
	return file_plan_grants_writing(plan, folder) &&
	       (access == ACCESS_WRITABLE || (access == ACCESS_HIDDEN && file_plan_next_below(plan, folder, NULL)));
}

static bool is_open_to_learning(const struct file_plan *plan, const char *path)
{
	return plan->learning && file_plan_judge(plan, path).reason == REASON_LEARNED;
}

/* A name that has an allow rule of its own, in a folder that has none, was asked for. */
static void protect_if_in_writable(struct file_plan *plan, const char *folder, const char *name)
{
	char path[PATH_MAX];
	if (path_join(folder, name, path) &&
	    (is_open_to_learning(plan, path) || file_plan_grants_writing(plan, path_parent(path, path))))
		denied_paths_add(plan, folder, name, PROTECTION, false);
}

static void protect_table(struct file_plan *plan, const char *folder, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		protect_if_in_writable(plan, folder, names[i]);
}

static void protect_folder(struct protector *protector, const char *folder)
{
	protect_table(protector->plan, folder, in_any_folder, COUNT(in_any_folder));
	if (file_plan_grants_writing(protector->plan, folder) || is_open_to_learning(protector->plan, folder))
		git_protect(&(struct git_scope){ protector->plan, protector->rules }, folder);
}

static void protect_existing(struct protector *protector, const char *path, const char *name)
{
	char folder[PATH_MAX];
	if (strcmp(name, ".git") == 0)
		git_protect(&(struct git_scope){ protector->plan, protector->rules }, path_parent(path, folder));
	for (size_t i = 0, length = strlen(name); i < COUNT(in_any_folder); i++)
		if (strncmp(in_any_folder[i], name, length) == 0 && strcspn(in_any_folder[i], "/") == length)
			denied_paths_add(protector->plan, path_parent(path, folder), in_any_folder[i], PROTECTION,
			                 true);
}

static bool on_entry(void *owner, const char *path, const char *name, mode_t type);

/* An earlier command may have closed a folder to hide what is in it, so such a one is protected whole. */
static void search(struct protector *protector, const char *folder)
{
	if (!listing_is_closed_by_owner(folder))
		listing_each(folder, on_entry, protector);
	else if (protector->depth > 0)
		denied_paths_add(protector->plan, "/", folder, PROTECTION, true);
	else
		protector->result = fault_set(protector->fault, EACCES, "chmod u+rx on it",
		                              "cannot search %s for names to protect", folder);
}

static bool on_entry(void *owner, const char *path, const char *name, mode_t type)
{
	struct protector deeper = *(struct protector *)owner;
	if (deeper.depth > 0)
		protect_existing(&deeper, path, name);
	if (S_ISDIR(type) && ++deeper.depth < (deeper.rules->search_depth ?: SEARCH_DEPTH_DEFAULT) &&
	    strcmp(name, ".git") != 0 && strcmp(name, "node_modules") != 0 && may_hold_writable(deeper.plan, path))
		search(&deeper, path);
	return !deeper.plan->error;
}

/* The rest hold other people's files or a tool's own, and can be vast. It goes by the path: a project picks the files.
 */
static bool is_worth_searching(const struct protector *protector, const char *folder)
{
	return folder[1] && strcmp(folder, "/tmp") != 0 && strcmp(folder, "/var/tmp") != 0 &&
	       strcmp(strrchr(folder, '/'), "/.git") != 0 && !path_is_within(folder, "/sys") &&
	       !advice_is_cache(protector->rules->places.home, folder);
}

static void protect_writable_folder(struct protector *protector, const char *folder)
{
	char parent[PATH_MAX];
	protect_folder(protector, folder);
	if (strrchr(folder, '/')[1] == '.') /* it may be .claude itself */
		protect_table(protector->plan, path_parent(folder, parent), in_any_folder, COUNT(in_any_folder));
	if (is_worth_searching(protector, folder))
		search(protector, folder);
}

static void protect_homes(struct protector *protector)
{
	const struct file_places *places = &protector->rules->places;
	char parent[PATH_MAX];
	if (places->home) {
		protect_folder(protector, places->home);
		protect_table(protector->plan, places->home, in_the_home, COUNT(in_the_home));
	}
	if (places->claude_home && protector->rules->protects_claude_home) {
		protected_add_path(protector->plan, places->claude_home);
	} else if (places->claude_home && places->claude_home[1]) {
		protect_if_in_writable(protector->plan, path_parent(places->claude_home, parent),
		                       strrchr(places->claude_home, '/') + 1);
		protect_if_in_writable(protector->plan, places->claude_home, "settings.json");
	}
}

/*
 * Whether a writable folder starts at the node. An exception to a hidden folder can be one. One that is missing may
 * turn out to be a file, and inside another writable folder it is then like any new name there.
 */
static bool is_writable_folder(const struct file_plan *plan, const struct file_node *node)
{
	if (!(node->rules[ALLOW_WRITE] || node->rules[ALLOW_READ]) || !may_hold_writable(plan, node->path))
		return false;
	if (node->rules[ALLOW_WRITE] && node->type)
		return S_ISDIR(node->type);
	return (!node->type || S_ISDIR(node->type)) &&
	       !is_writable_by_rule(plan, path_parent(node->path, (char[PATH_MAX]){ "" }));
}

int protected_add_names(struct file_plan *plan, const struct file_rules *rules, struct fault *fault)
{
	struct protector protector = { plan, rules, fault };
	for (size_t i = 0; i < plan->count; i++) {
		const struct file_node node = plan->nodes[i]; /* the array moves as it grows */
		if (is_writable_folder(plan, &node))
			protect_writable_folder(&protector, node.path);
	}
	char folder[PATH_MAX];
	for (path_join(rules->places.work, "", folder); folder[1]; path_parent(folder, folder)) {
		const struct file_node *node = file_plan_find(plan, folder);
		if (node && node->rules[ALLOW_WRITE])
			continue;
		if (strcmp(folder, rules->places.work) == 0 && may_hold_writable(plan, folder))
			protect_writable_folder(&protector, folder);
		else
			protect_folder(&protector, folder);
	}
	protect_homes(&protector);
	return protector.result;
}

void protected_add_path(struct file_plan *plan, const char *path)
{
	denied_paths_add(plan, "/", path, PROTECTION, false);
}

void protected_add_file(struct file_plan *plan, const char *folder, const char *path)
{
	struct real_path real;
	real_path_find(folder, path, NULL, &real);
	if (S_ISREG(real.type))
		denied_paths_add(plan, folder, path, PROTECTION, true);
}

bool protected_is_notable(const char *name)
{
	for (size_t i = 0, length = strlen(name); i < COUNT(in_any_folder); i++)
		if (strncmp(in_any_folder[i], name, length) == 0 && strcspn(in_any_folder[i], "/") == length)
			return true;
	return strcmp(name, ".git") == 0 || strcmp(name, "HEAD") == 0;
}

static bool has_parts(const char *path, const char *parts)
{
	for (const char *at = path; (at = strstr(at + 1, parts));)
		if (at[-1] == '/' && (at[strlen(parts)] == '/' || !at[strlen(parts)]))
			return true;
	return false;
}

bool protected_is_by_name(const char *path)
{
	for (size_t i = 0; i < COUNT(in_any_folder); i++)
		if (has_parts(path, in_any_folder[i]))
			return true;
	return has_parts(path, ".git") && (has_parts(path, "hooks") || has_parts(path, "config") ||
	                                   has_parts(path, "config.worktree") || has_parts(path, "commondir"));
}
