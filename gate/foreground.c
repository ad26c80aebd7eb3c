#include "gate/foreground.h"

#include "common/fd.h"
#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int foreground_open_terminal(void)
{
	return getpgrp() > 0 ? open("/dev/tty", O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

bool foreground_is_asked_for(const struct notification *call)
{
	return call->syscall == SYS_ioctl && (uint32_t)call->arguments[1] == TIOCSPGRP;
}

/* If the job has been suspended meanwhile, the terminal is with the user's own shell, and stays there. */
void foreground_take_back(struct foreground *foreground)
{
	if (!foreground->borrower)
		return;
	ev_io_stop(foreground->loop, &foreground->borrower_ended);
	fd_close(&(int){ foreground->borrower_ended.fd });
	pid_t holder = tcgetpgrp(foreground->terminal);
	bool is_abandoned = holder == foreground->borrower || (holder > 0 && kill(-holder, 0) < 0 && errno == ESRCH);
	foreground->borrower = 0;
	/* The shell's parent may have been quicker, and been stopped for using the terminal. */
	if (is_abandoned && tcsetpgrp(foreground->terminal, foreground->group) == 0)
		kill(-foreground->group, SIGCONT);
}

static void on_borrower_ended(struct ev_loop *loop, ev_io *watcher, int events)
{
	foreground_take_back(watcher->data);
}

static void watch_borrower(struct foreground *foreground, const struct notification *call)
{
	struct identity who = { 0 };
	AUTO_CLOSE int process = caller_identify(foreground->callers, call->thread, &who) ?: process_open(who.pid);
	if (process < 0 || !notification_is_valid(call))
		return;
	foreground->borrower = who.pid;
	ev_io_init(&foreground->borrower_ended, on_borrower_ended, fd_move(&process), EV_READ);
	foreground->borrower_ended.data = foreground;
	ev_io_start(foreground->loop, &foreground->borrower_ended);
}

void foreground_serve(struct foreground *foreground, const struct notification *call)
{
	pid_t wanted;
	bool is_users_terminal = getsid(call->thread) == getsid(0);
	if (is_users_terminal && caller_read(call->thread, call->arguments[2], &wanted, sizeof(wanted)) == 0 &&
	    wanted == 0) {
		notification_answer(call, tcsetpgrp(foreground->terminal, foreground->group) < 0 ? -errno : 0);
		return;
	}
	if (ev_is_pending(&foreground->borrower_ended)) /* one shell has ended, and this is the next */
		foreground_take_back(foreground);
	if (is_users_terminal && !foreground->borrower)
		watch_borrower(foreground, call);
	notification_let_run(call);
}
