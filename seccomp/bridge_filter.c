#include "seccomp/bridge_filter.h"

#include "common/caps.h"
#include "seccomp/program.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

// clang-format off
#define ALLOW(name, ...) { SCMP_SYS(name), SCMP_ACT_ALLOW, __VA_OPT__({ __VA_ARGS__ }) }
// clang-format on

/* Any other call fails with EPERM. So the bridge opens no file, runs no program and signals no process. */
static const struct call_rule allowed[] = {
	ALLOW(socket, ARG_IS(0, AF_INET)),
	ALLOW(socket, ARG_IS(0, AF_INET6)),
	ALLOW(connect),
	ALLOW(accept4),
	ALLOW(shutdown),
	ALLOW(getsockname),
	ALLOW(getpeername),
	ALLOW(getsockopt),
	ALLOW(setsockopt),
	ALLOW(sendto),
	ALLOW(sendmsg),
	ALLOW(recvfrom),
	ALLOW(recvmsg),
	ALLOW(splice),
	ALLOW(pipe2),
	ALLOW(read),
	ALLOW(write),
	ALLOW(writev),
	ALLOW(close),
	ALLOW(ioctl, ARG_IS(1, SIOCINQ)),
	ALLOW(ioctl, ARG_IS(1, SIOCOUTQNSD)),
	ALLOW(fcntl, ARG_IS(1, F_GETFL)),
	ALLOW(fcntl, ARG_IS(1, F_SETFL)),
	ALLOW(fcntl, ARG_IS(1, F_SETFD)),
	ALLOW(fcntl, ARG_IS(1, F_SETPIPE_SZ)),
	ALLOW(epoll_create1),
	ALLOW(epoll_ctl),
	ALLOW(epoll_wait),
	ALLOW(epoll_pwait),
	ALLOW(brk),
	ALLOW(mmap, ARG_MASKED(2, PROT_EXEC, 0)),
	ALLOW(mprotect, ARG_MASKED(2, PROT_EXEC, 0)),
	ALLOW(mremap),
	ALLOW(munmap),
	ALLOW(madvise),
	ALLOW(futex),
	ALLOW(getrandom),
	ALLOW(getpid),
	ALLOW(clock_gettime),
	ALLOW(gettimeofday),
	ALLOW(rt_sigtimedwait),
	ALLOW(restart_syscall),
	ALLOW(exit_group),
#ifdef __SANITIZE_ADDRESS__
	ALLOW(sigaltstack),
	ALLOW(gettid),
#endif
};

int bridge_filter_load(struct fault *fault)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result = filter ? caps_set(&(struct caps){ 0 }) : -ENOMEM;
	if (result == 0 && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		result = -errno;
	result = result ?: program_add(filter, allowed, COUNT(allowed));
	result = result ?: program_load(filter, 0, 0);
	seccomp_release(filter);
	return result < 0 ? fault_set(fault, -result, NULL, "cannot confine the bridge") : 0;
}
