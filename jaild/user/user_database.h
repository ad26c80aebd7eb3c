/*
 * Lets the command know its own user and groups, where those come from a service such as systemd-homed or sssd.
 *
 * The jail cannot ask those services: some resolve host names too. So if /etc/passwd or /etc/group lacks one of the
 * command's ids, the launcher asks once, and the jail gets copies of those files with the missing lines added. It asks
 * from a child process, which can be given a deadline and keeps the services' libraries out of jaild's own processes.
 */
#pragma once

#include "gate/setup/file_copies.h"

#include <limits.h>

struct user_ids {
	uid_t uid;
	gid_t gid;
	const gid_t *groups;
	size_t group_count;
};

/* Also gives the user's home folder, or "" if the user has no entry. */
void user_database_add_copies(struct file_copies *copies, const struct user_ids *ids, char home[PATH_MAX]);
