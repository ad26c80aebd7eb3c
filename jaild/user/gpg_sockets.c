#include "jaild/user/gpg_sockets.h"

#include "common/listing.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct keeper {
	const struct policy *policy;
	struct file_copies *copies;
};

/* Below /run, a folder d.HASH has the sockets for a GNUPGHOME that is not the default. */
static bool on_entry(void *owner, const char *path, const char *name, mode_t type)
{
	const struct keeper *keeper = owner;
	char real[PATH_MAX];
	if (S_ISDIR(type) && strncmp(name, "d.", strlen("d.")) == 0)
		listing_each(path, on_entry, owner);
	else if (S_ISSOCK(type) && realpath(path, real) && !policy_judge_path(keeper->policy, real).allowed)
		file_copies_add(keeper->copies, &(struct file_copy){ real, "", .is_original = true });
	return true;
}

void gpg_sockets_keep(const struct user *user, const struct policy *policy, struct file_copies *copies)
{
	struct keeper keeper = { policy, copies };
	char folder[PATH_MAX];
	snprintf(folder, sizeof(folder), "/run/user/%u/gnupg", user_uid(user));
	listing_each(folder, on_entry, &keeper);
	snprintf(folder, sizeof(folder), "%s/.gnupg", (user->is_set ? user->home : getenv("HOME")) ?: "");
	listing_each(getenv("GNUPGHOME") ?: folder, on_entry, &keeper);
}
