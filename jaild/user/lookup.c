#include "jaild/user/lookup.h"

#include "common/bytes.h"
#include "jaild/user/ssh_config.h"
#include "jaild/user/user_database.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define SPELLING "--user NAME, --user 1000 or --user 1000:1000"

static bool is_id(const char *text, id_t *out)
{
	uint64_t number;
	if (!bytes_number(bytes_of(text), UINT32_MAX - 1, &number))
		return false;
	*out = (id_t)number;
	return true;
}

static int find_user(const char *name, struct user *user, struct fault *fault)
{
	bool is_number = is_id(name, &user->uid);
	const struct passwd *entry = is_number ? getpwuid(user->uid) : getpwnam(name);
	if (!entry) {
		user->gid = user->uid;
		return is_number ? 0 : fault_set(fault, 0, SPELLING, "there is no user '%s'", name);
	}
	user->uid = entry->pw_uid;
	user->gid = entry->pw_gid;
	user->name = strdup(entry->pw_name);
	user->home = strdup(entry->pw_dir);
	return user->name && user->home ? 0 : fault_no_memory(fault);
}

int user_find(const char *text, struct user *out, struct fault *fault)
{
	AUTO_FREE char *name = strdup(text);
	gid_t *groups = out->groups = out->groups ?: calloc(NGROUPS_MAX, sizeof(gid_t));
	if (!name || !groups)
		return fault_no_memory(fault);
	char *group = name;
	strsep(&group, ":");
	free(out->name);
	free(out->home);
	*out = (struct user){ .is_set = true, .groups = groups, .group_count = 1 };
	int result = find_user(name, out, fault);
	if (result < 0)
		return result;
	if (group && !is_id(group, &out->gid)) {
		const struct group *entry = getgrnam(group);
		if (!entry)
			return fault_set(fault, 0, SPELLING, "there is no group '%s'", group);
		out->gid = entry->gr_gid;
	}
	groups[0] = out->gid;
	if (!group && out->name) {
		out->group_count = NGROUPS_MAX;
		getgrouplist(out->name, out->gid, groups, &out->group_count);
	}
	if (geteuid() != 0 && (out->uid != geteuid() || out->gid != getegid()))
		return fault_set(fault, 0, "running jaild as root, or as that user", "only root can become '%s'", text);
	return 0;
}

void user_add_copies(const struct user *user, struct file_copies *copies)
{
	char home[PATH_MAX];
	if (user_uid(user) == 0) /* root is in the files, and may want to edit them */
		return;
	if (geteuid() == 0) {
		struct user_ids ids = { user->uid, user->gid, user->groups, (size_t)user->group_count };
		user_database_add_copies(copies, &ids, home);
		return;
	}
	int count = getgroups(0, NULL);
	AUTO_FREE gid_t *groups = count > 0 ? calloc((size_t)count, sizeof(gid_t)) : NULL;
	count = groups ? getgroups(count, groups) : 0;
	user_database_add_copies(copies, &(struct user_ids){ geteuid(), getegid(), groups, (size_t)MAX(count, 0) },
	                         home);
	ssh_config_add_copies(copies, home[0] ? home : NULL);
}
