#include "gate/as_caller/credentials.h"

#include "common/process.h"
#include "common/util.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What lets root pass file permissions and signal other users, as it would outside. */
static const uint64_t ROOT_CAPS = CAP_BIT(CAP_DAC_OVERRIDE) | CAP_BIT(CAP_DAC_READ_SEARCH) | CAP_BIT(CAP_KILL);

static int read_groups(const char *status, struct credentials *out)
{
	size_t room = strcspn(process_status_field(status, "Groups"), "\n") / 2 + 1;
	AUTO_FREE gid_t *own = calloc(room, sizeof(gid_t));
	out->groups = calloc(room, sizeof(gid_t));
	if (!own || !out->groups)
		return -ENOBUFS;
	out->group_count = process_status_numbers(status, "Groups", out->groups, room);
	out->has_other_groups = getgroups((int)room, own) != (int)out->group_count ||
	                        memcmp(out->groups, own, out->group_count * sizeof(gid_t)) != 0;
	return 0;
}

int credentials_read(const struct notification *caller, struct credentials *out)
{
	AUTO_FREE char *status = NULL;
	*out = (struct credentials){ 0 };
	int result = process_status(caller->thread, &status) ?: caps_get(&out->gate_caps) ?: read_groups(status, out);
	if (result < 0)
		return result;
	id_t users[2], groups[2]; /* real, effective */
	if (process_status_numbers(status, "Uid", users, 2) != 2 ||
	    process_status_numbers(status, "Gid", groups, 2) != 2)
		return -ESRCH;
	out->uid = users[1];
	out->gid = groups[1];
	out->umask = (mode_t)strtoul(process_status_field(status, "Umask"), NULL, 8);
	out->has_other_ids = out->uid != geteuid() || out->gid != getegid();
	out->effective_caps = strtoull(process_status_field(status, "CapEff"), NULL, 16) & ROOT_CAPS;
	/* In a user namespace of its own making, anyone has every capability. */
	if (out->effective_caps && !process_shares_namespace(caller->thread, "user"))
		out->effective_caps = 0;
	return notification_is_valid(caller) ? 0 : -ESRCH;
}

void credentials_free(struct credentials *credentials)
{
	free(credentials->groups);
}

/* libc's own functions would change the ids of the gate's other thread too. */
static long set_effective_id(long call, id_t id)
{
	return syscall(call, -1, id, -1);
}

int credentials_enter(const struct credentials *credentials)
{
	/* The gate has no use for groups of its own, so they are not put back. */
	if (credentials->has_other_groups && syscall(SYS_setgroups, credentials->group_count, credentials->groups) < 0)
		return -errno;
	struct caps lesser = credentials->gate_caps;
	lesser.effective = credentials->effective_caps;
	bool failed = credentials->has_other_ids && (set_effective_id(SYS_setresgid, credentials->gid) < 0 ||
	                                             set_effective_id(SYS_setresuid, credentials->uid) < 0);
	int result = failed ? -errno : caps_set(&lesser);
	if (result < 0)
		credentials_leave(credentials);
	return result;
}

void credentials_leave(const struct credentials *credentials)
{
	int saved = errno;
	if (credentials->has_other_ids &&
	    (set_effective_id(SYS_setresuid, getuid()) < 0 || set_effective_id(SYS_setresgid, getgid()) < 0 ||
	     prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0))
		abort();
	if (caps_set(&credentials->gate_caps) < 0)
		abort();
	errno = saved;
}
