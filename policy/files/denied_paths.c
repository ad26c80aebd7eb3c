#include "policy/files/denied_paths.h"

#include "common/listing.h"
#include "common/path.h"
#include "policy/files/real_path.h"

#include <errno.h>
#include <sys/stat.h>

struct link_keeper {
	struct file_plan *plan;
	struct file_node denial;
};

/* The link is kept from being replaced, and no more: what it leads to may be readable, or have exceptions. */
static void keep_link(void *owner, const char *link)
{
	struct link_keeper *keeper = owner;
	struct file_node node = { (char *)link, S_IFLNK, MARK_DENIED_LINK };
	node.rules[DENY_WRITE] = keeper->denial.rules[DENY_WRITE] ?: keeper->denial.rules[DENY_READ];
	node.marks |= keeper->denial.marks;
	if (!path_is_within(link, "/proc"))
		file_plan_add(keeper->plan, &node);
}

void denied_paths_keep_links(struct file_plan *plan, const char *path, struct file_node denial)
{
	struct real_path real;
	real_path_find("/", path, &(struct link_visitor){ keep_link, &(struct link_keeper){ plan, denial } }, &real);
}

int denied_paths_add(struct file_plan *plan, const char *folder, const char *path, struct file_node denial,
                     bool must_exist)
{
	struct real_path real;
	if (must_exist) {
		real_path_find(folder, path, NULL, &real);
		if (!real.type || real.obstacle)
			return 0;
	}
	real_path_find(folder, path, &(struct link_visitor){ keep_link, &(struct link_keeper){ plan, denial } }, &real);
	/*
	 * A file in place of a folder could be replaced by one, and a closed folder of the user's own could be opened.
	 * So the denial goes to the obstacle. The command cannot get past another's closed folder, or a circle of
	 * links.
	 */
	if (real.obstacle == ENOTDIR && denial.rules[DENY_READ])
		denial = (struct file_node){ .rules[DENY_WRITE] = denial.rules[DENY_READ] };
	denial.path = real.text;
	denial.type = real.type;
	if (!real.obstacle || real.obstacle == ENOTDIR ||
	    (real.obstacle == EACCES && listing_is_closed_by_owner(real.text)))
		file_plan_add(plan, &denial);
	else if (real.obstacle != EACCES && real.obstacle != ELOOP)
		return -real.obstacle;
	return 0;
}
