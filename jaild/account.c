#include "jaild/account.h"

#include "common/bytes.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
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

static int find_user(const char *user, struct account *account, struct fault *fault)
{
	bool is_number = is_id(user, &account->uid);
	const struct passwd *entry = is_number ? getpwuid(account->uid) : getpwnam(user);
	if (!entry) {
		account->gid = account->uid;
		return is_number ? 0 : fault_set(fault, 0, SPELLING, "there is no user '%s'", user);
	}
	account->uid = entry->pw_uid;
	account->gid = entry->pw_gid;
	account->name = strdup(entry->pw_name);
	account->home = strdup(entry->pw_dir);
	return account->name && account->home ? 0 : fault_no_memory(fault);
}

int account_find(const char *text, struct account *out, struct fault *fault)
{
	static gid_t groups[NGROUPS_MAX];
	AUTO_FREE char *user = strdup(text);
	if (!user)
		return fault_no_memory(fault);
	char *group = user;
	strsep(&group, ":");
	free(out->name);
	free(out->home);
	*out = (struct account){ .is_set = true, .groups = groups, .group_count = 1 };
	int result = find_user(user, out, fault);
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

int account_enter(const struct account *account, struct fault *fault)
{
	if (!account->is_set)
		return 0;
	if (geteuid() == 0 && (setgroups((size_t)account->group_count, account->groups) < 0 ||
	                       setgid(account->gid) < 0 || setuid(account->uid) < 0))
		return fault_set(fault, errno,
		                 "giving root CAP_SETUID and CAP_SETGID, and an id that exists in this container",
		                 "--user: cannot become %u:%u", account->uid, account->gid);
	int result = setenv("HOME", account->home ?: "/", 1);
	if (account->name)
		result = result ?: setenv("USER", account->name, 1) ?: setenv("LOGNAME", account->name, 1);
	else
		result = result ?: unsetenv("USER") ?: unsetenv("LOGNAME");
	return result < 0 ? fault_no_memory(fault) : 0;
}
