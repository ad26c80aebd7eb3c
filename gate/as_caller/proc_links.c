#include "gate/as_caller/proc_links.h"

#include "common/fd.h"
#include "common/process.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
	PID_LEVELS_MAX = 33, /* the kernel nests pid namespaces no deeper */
};

struct process {
	char pid_namespace[NAMESPACE_TEXT_MAX], user_namespace[NAMESPACE_TEXT_MAX];
	/* From the namespace of the /proc that was read, down to the process's own. */
	id_t pids[PID_LEVELS_MAX], threads[PID_LEVELS_MAX];
	size_t levels;
};

/* The jail can mount things of its own over entries of /proc, so no mount is crossed. */
static int open_in(int folder, const char *name)
{
	AUTO_CLOSE int fd = fd_open_at(folder, name, O_PATH | O_NOFOLLOW);
	struct statx start, found;
	bool is_same_mount = statx(folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &start) == 0 &&
	                     statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &found) == 0 &&
	                     start.stx_mnt_id == found.stx_mnt_id;
	return is_same_mount ? fd_move(&fd) : -EXDEV;
}

static bool read_link(int folder, const char *name, char out[NAMESPACE_TEXT_MAX])
{
	AUTO_CLOSE int link = open_in(folder, name);
	return link >= 0 && readlinkat(link, "", out, NAMESPACE_TEXT_MAX - 1) > 0;
}

static bool identify(int start, const char *name, struct process *out)
{
	*out = (struct process){ 0 };
	AUTO_CLOSE int folder = open_in(start, name);
	struct statfs file_system;
	if (folder < 0 || fstatfs(folder, &file_system) < 0 || file_system.f_type != PROC_SUPER_MAGIC)
		return false;
	AUTO_CLOSE int file = open_in(folder, "status");
	char link[FD_LINK_MAX];
	AUTO_FREE char *status = NULL;
	if (file < 0 || file_read(fd_link(file, link), PROC_FILE_MAX, &status) < 0)
		return false;
	out->levels = process_status_numbers(status, "NStgid", out->pids, PID_LEVELS_MAX);
	process_status_numbers(status, "NSpid", out->threads, PID_LEVELS_MAX);
	return out->levels && read_link(folder, "ns/pid", out->pid_namespace) &&
	       read_link(folder, "ns/user", out->user_namespace);
}

static bool identify_by_id(pid_t thread, struct process *out)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", thread);
	AUTO_CLOSE int folder = fd_open_at(AT_FDCWD, path, O_PATH);
	return folder >= 0 && identify(folder, ".", out);
}

static bool is_same(const struct process *a, const struct process *b)
{
	return a->pids[a->levels - 1] == b->pids[b->levels - 1] && strcmp(a->pid_namespace, b->pid_namespace) == 0;
}

enum proc_links_access proc_links_access(int folder, pid_t thread)
{
	struct process owner, caller, gate;
	if (!(identify(folder, ".", &owner) || identify(folder, "..", &owner)) || !identify_by_id(thread, &caller))
		return PROC_LINKS_CLOSED;
	if (is_same(&owner, &caller))
		return PROC_LINKS_OWN;
	/* The gate may always follow its own links, and has every capability over a nested user namespace. */
	bool is_peer = identify_by_id(getpid(), &gate) && !is_same(&owner, &gate) &&
	               strcmp(caller.user_namespace, gate.user_namespace) == 0;
	return is_peer ? PROC_LINKS_OTHER : PROC_LINKS_CLOSED;
}

int proc_links_self(int proc, pid_t thread, bool is_thread_self, char out[PROC_SELF_TEXT_MAX])
{
	struct process caller, candidate;
	if (!identify_by_id(thread, &caller))
		return -ESRCH;
	for (size_t level = 0; level < caller.levels; level++) {
		snprintf(out, PROC_SELF_TEXT_MAX, "%u", caller.pids[level]);
		if (!identify(proc, out, &candidate) || !is_same(&candidate, &caller))
			continue;
		if (is_thread_self)
			snprintf(out, PROC_SELF_TEXT_MAX, "%u/task/%u", caller.pids[level], caller.threads[level]);
		return 0;
	}
	return -ENOENT;
}
