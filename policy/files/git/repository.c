#include "policy/files/git/repository.h"

#include "common/bytes.h"
#include "common/fd.h"
#include "common/listing.h"
#include "common/path.h"
#include "common/util.h"
#include "policy/files/denied_paths.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
	MODULE_DEPTH_MAX = 16, /* of folders below .git/modules, those of nested submodules included */
	CONFIG_SIZE_MAX = 1024 * 1024,
};

struct git_visitor {
	void (*visit)(void *owner, const char *folder, const char *path, bool is_config);
	void *owner;
};

static bool has_entry(const char *folder, const char *name)
{
	char path[PATH_MAX];
	return path_join(folder, name, path) && lstat(path, &(struct stat){ 0 }) == 0;
}

static bool is_repository(const char *folder)
{
	return has_entry(folder, "HEAD") && has_entry(folder, "objects") && has_entry(folder, "refs");
}

static bool is_bare(const char *folder)
{
	return is_repository(folder) && !has_entry(folder, ".git");
}

/* NULL if it is no such file, or is larger. */
static char *read_regular_file(const char *folder, const char *name, size_t limit)
{
	struct real_path file;
	real_path_find(folder, name, NULL, &file);
	char *text;
	return !file.obstacle && S_ISREG(file.type) && file_read(file.text, limit, &text) >= 0 ? text : NULL;
}

/* Reads a file that holds one path, after `label`. */
static bool read_pointer(const char *folder, const char *name, const char *label, char out[PATH_MAX])
{
	AUTO_FREE char *text = read_regular_file(folder, name, PATH_MAX);
	if (!text)
		return false;
	struct bytes rest = bytes_of(text);
	return bytes_drop_prefix(&rest, label) && bytes_trim(rest).len && bytes_copy(bytes_trim(rest), out, PATH_MAX);
}

static void visit_file(const struct git_visitor *visitor, const char *folder, const char *repository, const char *name)
{
	char path[PATH_MAX];
	if (snprintf(path, sizeof(path), "%s/%s", repository, name) < (int)sizeof(path))
		visitor->visit(visitor->owner, folder, path, strncmp(name, "config", strlen("config")) == 0);
}

/* commondir sends git to another folder for its hooks and its config. */
static void visit_own_files(const struct git_visitor *visitor, const char *folder, const char *repository)
{
	visit_file(visitor, folder, repository, "commondir");
	visit_file(visitor, folder, repository, "config.worktree");
}

/* A working tree's .git file says which repository, and so which hooks, git uses there. */
static void visit_pointer(const struct git_visitor *visitor, const char *folder, const char *path)
{
	struct real_path real;
	real_path_find(folder, path, NULL, &real);
	if (S_ISREG(real.type) && strcmp(strrchr(real.text, '/'), "/.git") == 0)
		visitor->visit(visitor->owner, folder, path, false);
}

/* git writes this line itself, always in this form. */
static void visit_pointer_of_module(const struct git_visitor *visitor, const char *module)
{
	static const char label[] = "\n\tworktree = ";
	AUTO_FREE char *config = read_regular_file(module, "config", CONFIG_SIZE_MAX);
	const char *line = strstr(config ?: "", label);
	char path[PATH_MAX];
	if (line && snprintf(path, sizeof(path), "%.*s/.git", (int)strcspn(line + strlen(label), "\n"),
	                     line + strlen(label)) < (int)sizeof(path))
		visit_pointer(visitor, module, path);
}

struct descent {
	const struct git_visitor *visitor;
	unsigned depth;
	bool is_in_repository;
};

/* What cannot be looked into counts as a whole. */
static void look_into(const char *folder, listing_visit *visit, struct descent descent)
{
	if (listing_is_closed_by_owner(folder))
		descent.visitor->visit(descent.visitor->owner, "/", folder, false);
	else
		listing_each(folder, visit, &descent);
}

static bool on_worktree(void *owner, const char *path, const char *name, mode_t type)
{
	const struct git_visitor *visitor = ((struct descent *)owner)->visitor;
	char pointer[PATH_MAX];
	if (!S_ISDIR(type))
		return true;
	visit_own_files(visitor, path, ".");
	visit_file(visitor, path, ".", "gitdir");
	if (read_pointer(path, "gitdir", "", pointer))
		visit_pointer(visitor, path, pointer);
	return true;
}

static void visit_shared_files(const struct git_visitor *visitor, const char *folder, const char *repository)
{
	visit_file(visitor, folder, repository, "hooks");
	visit_file(visitor, folder, repository, "config");
	/* Two old ways to name a remote, the pointer to another repository, and glab's aliases. `git init` makes one.
	 */
	static const char *const once_made[] = { "remotes", "branches", "objects/info/alternates", "glab-cli" };
	struct real_path real;
	real_path_find(folder, repository, NULL, &real);
	for (size_t i = 0; i < COUNT(once_made) && S_ISDIR(real.type); i++)
		visit_file(visitor, folder, repository, once_made[i]);
	visit_own_files(visitor, folder, repository);
}

static bool holds_no_module(const char *name)
{
	static const char *const own[] = { "objects", "refs", "logs", "hooks", "lfs", "worktrees" };
	for (size_t i = 0; i < COUNT(own); i++)
		if (strcmp(name, own[i]) == 0)
			return true;
	return false;
}

/*
 * A submodule's name may have slashes, and it may have submodules of its own. An earlier command could have renamed its
 * HEAD, or made a folder above it look like a repository. So it is known by its config too, and the search goes on
 * below.
 */
static bool on_module(void *owner, const char *path, const char *name, mode_t type)
{
	struct descent deeper = *(struct descent *)owner;
	if (!S_ISDIR(type) || ++deeper.depth > MODULE_DEPTH_MAX || (deeper.is_in_repository && holds_no_module(name)))
		return true;
	struct real_path config;
	char worktrees[PATH_MAX];
	real_path_find(path, "config", NULL, &config);
	deeper.is_in_repository = S_ISREG(config.type) || has_entry(path, "HEAD");
	if (deeper.is_in_repository) {
		visit_shared_files(deeper.visitor, path, ".");
		visit_pointer_of_module(deeper.visitor, path);
		if (path_join(path, "worktrees", worktrees))
			look_into(worktrees, on_worktree, deeper);
	}
	look_into(path, on_module, deeper);
	return true;
}

static void visit_repository(struct descent descent, const char *folder, const char *repository)
{
	visit_shared_files(descent.visitor, folder, repository);
	struct real_path real;
	char below[PATH_MAX];
	real_path_find(folder, repository, NULL, &real);
	if (real.obstacle || !S_ISDIR(real.type))
		return;
	if (path_join(real.text, "worktrees", below))
		look_into(below, on_worktree, descent);
	if (path_join(real.text, "modules", below))
		look_into(below, on_module, descent);
}

static void git_each_risky_file(const char *folder, const struct git_visitor *visitor)
{
	struct descent descent = { visitor };
	/*
	 * With a HEAD, a folder can be made into a bare repository, whose config git then reads. But git tries .git
	 * first, and a clone can bring a HEAD along, so .git counts either way.
	 */
	if (has_entry(folder, "HEAD"))
		visit_repository(descent, folder, ".");
	if (!is_bare(folder))
		visitor->visit(visitor->owner, folder, "HEAD", false);
	char named[PATH_MAX], common[PATH_MAX];
	if (!read_pointer(folder, ".git", "gitdir:", named)) {
		visit_repository(descent, folder, ".git");
		return;
	}
	visitor->visit(visitor->owner, folder, ".git", false);
	struct real_path own;
	real_path_find(folder, named, NULL, &own);
	if (!own.obstacle && read_pointer(own.text, "commondir", "", common)) {
		visit_own_files(visitor, folder, named);
		visit_repository(descent, own.text, common);
	} else {
		visit_repository(descent, folder, named);
	}
}

static void on_git_file(void *owner, const char *folder, const char *path, bool is_config)
{
	const struct git_scope *scope = owner;
	if (!(is_config && scope->rules->may_write_git_config))
		denied_paths_add(scope->plan, folder, path, (struct file_node){ .marks = MARK_PROTECTED }, false);
}

void git_protect(const struct git_scope *scope, const char *folder)
{
	git_each_risky_file(folder, &(struct git_visitor){ on_git_file, (void *)scope });
}

bool git_find_shared_repository(const char *worktree, struct real_path *out)
{
	char named[PATH_MAX], expected[PATH_MAX];
	struct real_path own, back;
	if (!read_pointer(worktree, ".git", "gitdir:", named) || !path_join(worktree, ".git", expected))
		return false;
	real_path_find(worktree, named, NULL, &own);
	if (own.obstacle || !read_pointer(own.text, "gitdir", "", named))
		return false;
	real_path_find(own.text, named, NULL, &back);
	real_path_find(own.text, "../..", NULL, out);
	return strcmp(back.text, expected) == 0 &&
	       strcmp(strrchr(path_parent(own.text, named), '/'), "/worktrees") == 0 && is_repository(out->text);
}
