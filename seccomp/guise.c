#include "seccomp/guise.h"

#include "common/bytes.h"
#include "common/process.h"
#include "common/util.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* What lets root pass file permissions, as it would outside. */
static const uint64_t FILE_CAPS = CAP_BIT(CAP_DAC_OVERRIDE) | CAP_BIT(CAP_DAC_READ_SEARCH);

/* Reads the numbers on one line of a status file. Returns how many there were. */
static size_t read_ids(const char *status, const char *name, id_t *out, size_t room)
{
	struct bytes rest = bytes_of(process_status_field(status, name)), line = { 0 }, word;
	bytes_until(&rest, '\n', &line);
	size_t count = 0;
	for (uint64_t id; count < room && bytes_word(&line, " \t", &word) && bytes_number(word, UINT32_MAX, &id);)
		out[count++] = (id_t)id;
	return count;
}

/* An ordinary user's jail has one id and groups that cannot change, so only root's gets further than the comparison. */
static int take_ids(const char *status, struct guise *guise)
{
	static gid_t theirs[NGROUPS_MAX], ours[NGROUPS_MAX];
	id_t users[2], groups[2]; /* real, effective */
	if (read_ids(status, "Uid", users, 2) != 2 || read_ids(status, "Gid", groups, 2) != 2)
		return -ESRCH;
	size_t count = read_ids(status, "Groups", theirs, NGROUPS_MAX);
	if (getgroups(NGROUPS_MAX, ours) != (int)count || memcmp(theirs, ours, count * sizeof(gid_t)) != 0) {
		if (setgroups(count, theirs) < 0) /* the gate has no use for its own, so they are not put back */
			return -errno;
	}
	guise->changed_ids = users[1] != geteuid() || groups[1] != getegid();
	if (guise->changed_ids && (setegid(groups[1]) < 0 || seteuid(users[1]) < 0))
		return -errno;
	return 0;
}

int guise_assume(pid_t thread, struct guise *out)
{
	AUTO_FREE char *status = NULL;
	*out = (struct guise){ 0 };
	int result = process_status(thread, &status) ?: caps_get(&out->caps);
	if (result < 0)
		return result;
	struct caps lesser = out->caps;
	lesser.effective = strtoull(process_status_field(status, "CapEff"), NULL, 16) & FILE_CAPS;
	/* In a user namespace of its own making, anyone has every capability. */
	if (lesser.effective && !process_shares_users(thread))
		lesser.effective = 0;
	result = take_ids(status, out) ?: caps_set(&lesser);
	if (result < 0)
		guise_drop(out);
	return result;
}

void guise_drop(const struct guise *guise)
{
	if (guise->changed_ids &&
	    (seteuid(getuid()) < 0 || setegid(getgid()) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0))
		abort();
	if (caps_set(&guise->caps) < 0)
		abort();
}
