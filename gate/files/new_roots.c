#include "gate/files/new_roots.h"

#include "common/path.h"
#include "policy/files/git/layout.h"
#include "policy/files/protected.h"
#include "policy/files/walk.h"

#include <string.h>

static const double LOOK_SECONDS = 0.01;

static bool is_searched(const struct inquiry *inquiry, const char *folder)
{
	const char *work = inquiry->guard->upkeep->rules->places.work;
	if (!path_is_within(folder, work))
		return false;
	struct bytes rest = bytes_of(path_below(folder, work));
	for (struct bytes name; bytes_word(&rest, "/", &name);)
		if (walk_is_tools_folder(name))
			return false;
	return true;
}

static bool is_due(const char *folder)
{
	static _Thread_local char last_folder[PATH_MAX];
	static _Thread_local double last_time;
	double now = ev_time();
	if (now >= last_time && now < last_time + LOOK_SECONDS && strcmp(folder, last_folder) == 0)
		return false;
	path_join(folder, "", last_folder);
	last_time = now;
	return true;
}

static bool is_hosts_repository(const struct inquiry *inquiry, const char *folder, bool may_be_bare)
{
	struct made *made = &inquiry->guard->made;
	char git[PATH_MAX];
	if (git_has_entry(folder, ".git"))
		return path_join(folder, ".git", git) && !made_has(made, git);
	return may_be_bare && git_is_repository(folder) && !made_has(made, folder);
}

bool new_roots_find(const struct inquiry *inquiry, const char *path, char root[PATH_MAX])
{
	const struct file_plan *plan = inquiry->plan;
	bool searches = is_searched(inquiry, path_parent(path, root));
	if (inquiry->guard->upkeep->rules->protects_no_names ||
	    !(protected_is_by_name(path) || (searches && is_due(root))) || write_git_folder_of(plan, path))
		return false;
	for (; root[1]; path_parent(root, root)) {
		const struct file_node *node = file_plan_find(plan, root);
		if ((node && node->marks & MARK_ROOT) || !file_plan_grants_writing(plan, root))
			return false;
		if (is_hosts_repository(inquiry, root, searches && !strstr(root, "/.git")))
			return true;
	}
	return false;
}
