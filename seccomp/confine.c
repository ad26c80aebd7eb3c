#include "seccomp/confine.h"

#include "common/caps.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1U << 5) /* Linux 5.19 */
#endif

#define HOLDING_FLAGS (SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)

static int load(const struct sock_fprog *program, unsigned flags)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -errno;
	/* Before Linux 5.16 a filter otherwise turns on a mitigation that slows all of the process's code. */
	long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, program);
	return result < 0 ? -errno : (int)result;
}

int confine_command(bool unix_datagrams)
{
	const struct sock_fprog *program = unix_datagrams ? &command_filter_with_datagrams : &command_filter;
	int listener = load(program, HOLDING_FLAGS);
	return listener == -EINVAL ? load(program, SECCOMP_FILTER_FLAG_NEW_LISTENER) : listener;
}

int confine_bridge(struct fault *fault)
{
	int result = caps_set(&(struct caps){ 0 });
	if (result == 0)
		result = prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ? -errno : load(&bridge_filter, 0);
	return result < 0 ? fault_set(fault, -result, NULL, "cannot confine the bridge") : 0;
}

/* The kernel checks the flags before it looks for the program. */
bool confine_holds_calls(void)
{
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, HOLDING_FLAGS, NULL) < 0 && errno == EFAULT;
}
