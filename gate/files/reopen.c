#include "gate/files/reopen.h"

#include "common/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/major.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static bool can_write(int flags)
{
	return flags >= 0 && ((flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR);
}

static bool needs_rule(const struct stat *status)
{
	return S_ISREG(status->st_mode) || S_ISFIFO(status->st_mode) ||
	       (S_ISCHR(status->st_mode) && major(status->st_rdev) == UNIX98_PTY_SLAVE_MAJOR);
}

/* The gate must not wait for a FIFO's reader, so it opens without blocking. Its filter lets only openat2() do this. */
static int open_again(int held, int flags)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", held);
	struct open_how how = { O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
		                (flags & (O_ACCMODE | O_APPEND | O_TRUNC | O_SYNC)) };
	AUTO_CLOSE int fresh = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	if (fresh < 0 || fcntl(fresh, F_SETFL, flags & (O_APPEND | O_NONBLOCK)) < 0)
		return -errno;
	return fd_move(&fresh);
}

bool reopen_serve(const struct notification *call, const struct credentials *credentials, struct callers *callers,
                  const struct walk_end *end, int flags)
{
	if (!end->is_open_for_writing || !can_write(flags) || flags & (O_EXCL | O_DIRECTORY))
		return false;
	AUTO_CLOSE int held = caller_take_fd(callers, call->thread, end->descriptor, &(struct identity){ 0 });
	struct stat status;
	if (!can_write(fcntl(held, F_GETFL)) || fstat(held, &status) < 0 || !needs_rule(&status) ||
	    status.st_dev != end->status.st_dev || status.st_ino != end->status.st_ino ||
	    !notification_is_valid(call) || credentials_enter(credentials) < 0)
		return false;
	AUTO_CLOSE int fresh = open_again(held, flags);
	credentials_leave(credentials);
	notification_answer(call,
	                    fresh < 0 ? fresh : notification_give_fd(call, fresh, ANY_FD_NUMBER, flags & O_CLOEXEC));
	return true;
}
