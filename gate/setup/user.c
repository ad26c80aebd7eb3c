#include "gate/setup/user.h"

#include <errno.h>
#include <grp.h>
#include <unistd.h>

uid_t user_uid(const struct user *user)
{
	return user->is_set ? user->uid : geteuid();
}

int user_become(const struct user *user, struct fault *fault)
{
	if (!user->is_set)
		return 0;
	if (geteuid() == 0 &&
	    (setgroups((size_t)user->group_count, user->groups) < 0 || setgid(user->gid) < 0 || setuid(user->uid) < 0))
		return fault_set(fault, errno,
		                 "giving root CAP_SETUID and CAP_SETGID, and an id that exists in this container",
		                 "--user: cannot become %u:%u", user->uid, user->gid);
	int result = setenv("HOME", user->home ?: "/", 1);
	if (user->name)
		result = result ?: setenv("USER", user->name, 1) ?: setenv("LOGNAME", user->name, 1);
	else
		result = result ?: unsetenv("USER") ?: unsetenv("LOGNAME");
	return result < 0 ? fault_no_memory(fault) : 0;
}
