/*
 * What file rules add to the command's filter.
 *
 * The kernel keeps a mount point from being renamed only in the caller's own mount namespace. In a new one, which a
 * user namespace lets anyone make, a protected path could be moved from under its mount. So there are no new ones.
 * Calls that make a name or open a file for writing go to the gate: see gate/files/writes.h.
 */
#include "seccomp/filters/table.h"
#include "seccomp/new_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>

enum {
	UNSHARE_EMPTY_MOUNT_NAMESPACE = 0x00100000,
};

/* compile.c adds open_tree_attr. */
static const struct call_rule in_every_abi[] = {
	/* Its flags lie behind a pointer. libc falls back on clone(). */
	{ SCMP_SYS(clone3), REFUSE(ENOSYS) },
	{ SCMP_SYS(setns), REFUSE(EPERM), { ARG_INT_IS(1, 0) } },
	{ SCMP_SYS(setns), REFUSE(EPERM), { ARG_HAS(1, CLONE_NEWNS) } },
	/* Newer kernels can make a namespace with these. */
	{ SCMP_SYS(open_tree), REFUSE(EPERM) },
	{ SCMP_SYS(fsmount), REFUSE(EPERM) },
	/* It finds a file without its path. */
	{ SCMP_SYS(open_by_handle_at), REFUSE(EPERM) },
};

/* The gate refuses these, and says why. A foreign ABI gets only the refusal. */
static const struct call_rule new_mount_namespaces[] = {
	STOP(unshare, ARG_HAS(0, CLONE_NEWNS)),
	STOP(unshare, ARG_HAS(0, UNSHARE_EMPTY_MOUNT_NAMESPACE)),
	STOP(clone, ARG_HAS(0, CLONE_NEWNS)),
};

// clang-format off
/* The gate performs these, in either ABI. */
static const struct call_rule performed[] = {
	STOP(open, ARG_HAS(1, O_WRONLY)),   STOP(open, ARG_HAS(1, O_RDWR)),
	STOP(open, ARG_HAS(1, O_CREAT)),    STOP(open, ARG_HAS(1, O_TRUNC)),
	STOP(openat, ARG_HAS(2, O_WRONLY)), STOP(openat, ARG_HAS(2, O_RDWR)),
	STOP(openat, ARG_HAS(2, O_CREAT)),  STOP(openat, ARG_HAS(2, O_TRUNC)),
	STOP(openat2), STOP(creat), STOP(truncate), STOP(truncate64),
	STOP(mkdir), STOP(mkdirat), STOP(mknod), STOP(mknodat), STOP(symlink), STOP(symlinkat), STOP(link), STOP(linkat),
	STOP(rename), STOP(renameat), STOP(renameat2),
};

static const struct call_rule binds[] = { STOP(bind) };

/* Its flags lie behind a pointer, so no call of it could be let run. Programs fall back on openat(). */
static const struct call_rule without_landlock[] = { { SCMP_SYS(openat2), REFUSE(ENOSYS) } };

static const struct call_rule removals[] = { STOP(unlink), STOP(unlinkat), STOP(rmdir) };

static const struct call_rule attributes[] = {
	STOP(chmod), STOP(fchmodat), { NUMBER_OF_FCHMODAT2, SCMP_ACT_NOTIFY }, STOP(chown), STOP(lchown), STOP(fchownat),
	STOP(utime), STOP(utimes), STOP(utimensat, ARG_ABOVE(1, 0)), /* with no path it means a descriptor */
	STOP(setxattr), STOP(lsetxattr), STOP(removexattr), STOP(lremovexattr),
};
// clang-format on

static int add_always(scmp_filter_ctx filter, bool is_native)
{
	int result = table_add(filter, in_every_abi, COUNT(in_every_abi));
	result = result ?: table_add_for_abi(filter, new_mount_namespaces, COUNT(new_mount_namespaces), is_native);
	result = result ?: table_add_for_abi(filter, binds, COUNT(binds), is_native);
	return result ?: table_add(filter, performed, COUNT(performed));
}

int table_add_file_rules(scmp_filter_ctx filter, enum filter_part part, bool is_native)
{
	switch (part) {
	case FILTER_NO_LANDLOCK:
		return table_add(filter, without_landlock, COUNT(without_landlock));
	case FILTER_FILE_RULES:
		return add_always(filter, is_native);
	case FILTER_REMOVALS:
		return table_add(filter, removals, is_native ? COUNT(removals) : 0);
	case FILTER_ATTRIBUTES:
		return table_add(filter, attributes, is_native ? COUNT(attributes) : 0);
	default:
		return 0;
	}
}
