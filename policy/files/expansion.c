#include "policy/files/expansion.h"

#include "common/listing.h"
#include "policy/files/denied_paths.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

struct walk {
	struct file_plan *plan;
	const struct file_rule *rule;
	long names;
	struct expansion found;
};

/* One folder of the walk. For a deny rule its path may lead through links. */
struct level {
	struct walk *walk;
	glob_state state;
};

static void add_match(struct walk *walk, const char *path, mode_t type)
{
	struct file_node node = { (char *)path, type };
	node.rules[walk->rule->list] = walk->rule;
	if (!file_list_allows(walk->rule->list))
		denied_paths_add(walk->plan, "/", path, node, false);
	else if (!S_ISLNK(type))
		file_plan_add(walk->plan, &node);
	else
		walk->found.links++;
	walk->found.matches++;
}

static void enter(struct walk *walk, const char *folder, glob_state state);

/* What may be written may be read, so a pattern for writes must not lay open a hidden folder that it comes across. */
static bool may_enter(const struct walk *walk, const char *path, mode_t type)
{
	if (!file_list_allows(walk->rule->list))
		return S_ISDIR(type) || S_ISLNK(type);
	const struct file_node *node = file_plan_find(walk->plan, path);
	return S_ISDIR(type) && !(walk->rule->list == ALLOW_WRITE && node && node->rules[DENY_READ]);
}

static bool on_entry(void *owner, const char *path, const char *name, mode_t type)
{
	const struct level *level = owner;
	struct walk *walk = level->walk;
	const struct glob *glob = walk->rule->glob;
	/* A ** leads through no link, so a circle of links ends. Nor does it enter the kernel's trees. */
	bool through_stars = S_ISDIR(type) && strcmp(path, "/proc") != 0 && strcmp(path, "/sys") != 0;
	glob_state state = glob_step(glob, level->state, name, through_stars);
	if (glob_is_match(glob, state))
		add_match(walk, path, type);
	else if (state && may_enter(walk, path, type))
		enter(walk, path, state);
	return ++walk->names <= EXPANSION_NAMES_MAX && !walk->plan->error;
}

static void enter(struct walk *walk, const char *folder, glob_state state)
{
	bool denies = !file_list_allows(walk->rule->list), is_closed = denies && listing_is_closed_by_owner(folder);
	int result = is_closed ? 0 : listing_each(folder, on_entry, &(struct level){ walk, state });
	if (is_closed || (denies && result == -ENAMETOOLONG))
		add_match(walk, folder, S_IFDIR);
	else if (result == -EMFILE || result == -ENFILE || result == -ENOMEM)
		walk->plan->error = -result;
}

struct expansion expansion_add(struct file_plan *plan, const struct file_rule *rule, const char *folder)
{
	struct walk walk = { plan, rule };
	enter(&walk, folder, glob_start(rule->glob));
	walk.found.is_too_large = walk.names > EXPANSION_NAMES_MAX;
	return walk.found;
}
