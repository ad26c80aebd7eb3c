#include "policy/files/protected.h"

#include "common/listing.h"
#include "common/path.h"
#include "policy/files/claude_folder.h"
#include "policy/files/denied_paths.h"
#include "policy/files/real_path.h"

#include <string.h>
#include <sys/stat.h>

// clang-format off
static const char *const in_any_folder[] = {
	/* Shells and tools. */
	".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".profile", ".zshrc", ".zshenv", ".zprofile", ".zlogin",
	".zlogout", ".bash_aliases", ".gitconfig", ".gitmodules", ".ripgreprc",
	/* Editors and agents. */
	".vscode", ".idea", ".mcp.json", ".codex", ".agents", ".gemini", ".opencode", "opencode.json", "opencode.jsonc",
	"tui.json", "tui.jsonc", /* from which OpenCode loads plugins */
	".cursor", ".pi", ".amp", ".aider.conf.yml", ".github/hooks", ".github/copilot", ".github/extensions", ".github/mcp.json",
	".devcontainer", ".devcontainer.json", /* whose initializeCommand runs on the host */
	/* More of .claude is protected. These have nodes even while they are missing, and count outside a root too. */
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

static const struct file_node PROTECTION = { .marks = MARK_PROTECTED };

/* Whether the relative path is `names`, or lies below. */
static bool starts_with(const char *path, const char *names)
{
	for (; *names && *path == *names; path++)
		names++;
	return !*names && (!*path || *path == '/');
}

/* Most names are told from all of the table's by their first letter. */
static bool may_be_in_table(const char *name)
{
	return name[0] == '.' || name[0] == 'o' || name[0] == 't';
}

bool protected_is_notable(const char *name)
{
	if (!may_be_in_table(name))
		return starts_with(name, "HEAD");
	for (size_t i = 0; i < COUNT(in_any_folder); i++)
		if (starts_with(in_any_folder[i], name))
			return true;
	return starts_with(name, ".git");
}

/* `path` is relative. */
static bool starts_protected(const char *path)
{
	if (strncmp(path, ".claude/", strlen(".claude/")) == 0)
		return !claude_folder_is_harmless(path + strlen(".claude/"));
	for (size_t i = 0; i < COUNT(in_any_folder); i++)
		if (starts_with(path, in_any_folder[i]))
			return true;
	return false;
}

bool protected_is_by_name(const char *path)
{
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
		if (may_be_in_table(slash + 1) && (starts_protected(slash + 1) || starts_with(slash + 1, ".git")))
			return true;
	return protected_is_notable(strrchr(path, '/') + 1) || strstr(path, "/HEAD/");
}

bool protected_is_unfit_for_rule(const char *path)
{
	static const char *const in_git[] = { "hooks", "config", "config.worktree", "commondir" };
	bool is_in_git = false;
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		if (starts_protected(slash + 1))
			return true;
		for (size_t i = 0; is_in_git && i < COUNT(in_git); i++)
			if (starts_with(slash + 1, in_git[i]))
				return true;
		is_in_git |= starts_with(slash + 1, ".git");
	}
	return false;
}

/* A hidden folder can have an exception that is writable, so hiding it must not take the protection off its names. */
bool protected_may_hold_writable(const struct file_plan *plan, const char *folder)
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

static bool protect_unless_harmless(void *plan, const char *path, const char *name, mode_t type)
{
	if (!claude_folder_is_harmless(name))
		protected_add_path(plan, path);
	return true;
}

/* The user's own is protected whole. Whoever lifts that wants to run Claude Code in the jail, with all its state. */
static void protect_claude_folder(struct file_plan *plan, const struct file_places *places, const char *folder)
{
	char path[PATH_MAX];
	if (!path_join(folder, ".claude", path) || (places->home && strcmp(folder, places->home) == 0) ||
	    !(is_open_to_learning(plan, path) || file_plan_grants_writing(plan, path)))
		return;
	struct real_path real;
	real_path_find(folder, ".claude", NULL, &real);
	if (real.obstacle || (places->claude_home && strcmp(real.text, places->claude_home) == 0))
		return;
	file_plan_add(plan, &(struct file_node){ real.text, real.type, MARK_CLAUDE_FOLDER });
	if (S_ISDIR(real.type) && listing_each(real.text, protect_unless_harmless, plan) < 0)
		protected_add_path(plan, real.text);
}

void protected_add_names(struct file_plan *plan, const struct file_rules *rules, const char *folder)
{
	protect_table(plan, folder, in_any_folder, COUNT(in_any_folder));
	protect_claude_folder(plan, &rules->places, folder);
}

void protected_add_existing(struct file_plan *plan, const char *folder, const char *name)
{
	char path[PATH_MAX];
	struct real_path real;
	for (size_t i = 0; i < COUNT(in_any_folder); i++) {
		if (!starts_with(in_any_folder[i], name) || !path_join(folder, in_any_folder[i], path))
			continue;
		real_path_find(folder, in_any_folder[i], NULL, &real);
		if (real.type && !real.obstacle)
			protected_add_found(plan, FOUND_PROTECTED, path);
	}
}

void protected_add_homes(struct file_plan *plan, const struct file_rules *rules)
{
	const struct file_places *places = &rules->places;
	char parent[PATH_MAX];
	if (places->home)
		protect_table(plan, places->home, in_the_home, COUNT(in_the_home));
	if (places->claude_home && rules->protects_claude_home) {
		protected_add_path(plan, places->claude_home);
	} else if (places->claude_home && places->claude_home[1]) {
		protect_if_in_writable(plan, path_parent(places->claude_home, parent),
		                       strrchr(places->claude_home, '/') + 1);
		protect_if_in_writable(plan, places->claude_home, "settings.json");
	}
}

void protected_add_path(struct file_plan *plan, const char *path)
{
	denied_paths_add(plan, "/", path, PROTECTION, false);
}

void protected_add_found(struct file_plan *plan, enum finding_kind kind, const char *path)
{
	file_plan_add_finding(plan, &(struct file_finding){ (char *)path, .kind = kind });
	protected_add_path(plan, path);
}

/* A name such as /dev/stdin would mean another file to the process that renews the plan. */
void protected_add_file(struct file_plan *plan, const char *folder, const char *path)
{
	char whole[PATH_MAX];
	struct real_path real;
	real_path_find(folder, path, NULL, &real);
	if (!S_ISREG(real.type) || real.obstacle)
		return;
	denied_paths_add(plan, folder, path, PROTECTION, false);
	bool is_lasting = path_join(path[0] == '/' ? "/" : folder, path + (path[0] == '/'), whole) &&
	                  !path_is_within(whole, "/dev") && !path_is_within(whole, "/proc");
	protected_add_found(plan, FOUND_SETTINGS, is_lasting ? whole : real.text);
}
