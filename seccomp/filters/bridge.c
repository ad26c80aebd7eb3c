/* What the bridge may still do once it has read its files. */
#include "seccomp/filters/table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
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

int table_for_bridge(scmp_filter_ctx *out)
{
	*out = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	return *out ? table_add(*out, allowed, COUNT(allowed)) : -ENOMEM;
}
