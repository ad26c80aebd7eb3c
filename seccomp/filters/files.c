/*
 * What file rules add to the command's filter.
 *
 * The kernel keeps a mount point from being renamed only in the caller's own mount namespace. In a new one, which a
 * user namespace lets anyone make, a protected path could be moved from under its mount. So there are no new ones.
 * Calls that write go to the gate, which reports a denial: see gate/files/writes.h.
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
static const struct call_rule writes[] = {
	STOP(open, ARG_HAS(1, O_WRONLY)),   STOP(open, ARG_HAS(1, O_RDWR)),
	STOP(open, ARG_HAS(1, O_CREAT)),    STOP(open, ARG_HAS(1, O_TRUNC)),
	STOP(openat, ARG_HAS(2, O_WRONLY)), STOP(openat, ARG_HAS(2, O_RDWR)),
	STOP(openat, ARG_HAS(2, O_CREAT)),  STOP(openat, ARG_HAS(2, O_TRUNC)),
	STOP(openat2), STOP(creat), STOP(truncate),
	STOP(mkdir), STOP(mkdirat), STOP(mknod), STOP(mknodat), STOP(symlink), STOP(symlinkat), STOP(link), STOP(linkat),
	STOP(unlink), STOP(unlinkat), STOP(rmdir), STOP(rename), STOP(renameat), STOP(renameat2),
	STOP(chmod), STOP(fchmodat), { NUMBER_OF_FCHMODAT2, SCMP_ACT_NOTIFY }, STOP(chown), STOP(lchown), STOP(fchownat),
	STOP(utime), STOP(utimes), STOP(utimensat, ARG_ABOVE(1, 0)), /* with no path it means a descriptor */
	STOP(setxattr), STOP(lsetxattr), STOP(removexattr), STOP(lremovexattr),
};
// clang-format on

int table_add_file_rules(scmp_filter_ctx filter, bool is_native)
{
	int result = table_add(filter, in_every_abi, COUNT(in_every_abi));
	result = result ?: table_add_for_abi(filter, new_mount_namespaces, COUNT(new_mount_namespaces), is_native);
	return result ?: table_add(filter, writes, is_native ? COUNT(writes) : 0);
}
