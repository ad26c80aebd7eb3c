#include "seccomp/call.h"

#include "common/fd.h"
#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/time.h>

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS /* Linux 6.6 */
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

enum {
	ERESTARTSYS = 512, /* the kernel's own: restart the call or fail it with EINTR, as the signal's handler asks */
	ALARM_MICROSECONDS = 100000,
};

/* How often waiting calls are checked for signals. The period grows with their number, to bound the work. */
static const double TICK_SECONDS = 0.01, TICK_SECONDS_PER_CALL = 0.0002;

static int notify_ioctl(const struct calls *calls, unsigned long request, void *argument)
{
	while (ioctl(calls->listener, request, argument) < 0)
		if (errno != EINTR)
			return -errno;
	return 0;
}

static int respond(const struct calls *calls, uint64_t id, int result)
{
	return notify_ioctl(calls, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){ .id = id, .error = result });
}

static bool is_valid(struct call *call)
{
	return notify_ioctl(call->calls, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0;
}

uint64_t call_socket_id(const struct call *call)
{
	uint64_t id = 0;
	getsockopt(call->fd, SOL_SOCKET, SO_COOKIE, &id, &(socklen_t){ sizeof(id) });
	return id;
}

/* Before Linux 5.19 a signal ends a call that the gate is working on. Its restart must not then find EISCONN. */
static bool was_unheard(struct call *call)
{
	uint64_t id = call->calls->unheard_count ? call_socket_id(call) : 0;
	for (size_t i = 0; id && i < UNHEARD_KEPT; i++) {
		if (call->calls->unheard[i] == id) {
			call->calls->unheard[i] = 0;
			return true;
		}
	}
	return false;
}

void call_answer(struct call *call, int result)
{
	struct calls *calls = call->calls;
	if (result == -EISCONN && was_unheard(call))
		result = 0;
	if (result == -EMFILE || result == -ENFILE) /* the gate's shortage, not the caller's */
		result = -ENOBUFS;
	if (call->is_waiting) {
		LIST_REMOVE(call, link);
		if (--calls->waiting_count == 0)
			ev_timer_stop(calls->loop, &calls->tick);
		ev_io_stop(calls->loop, &call->writable);
		ev_timer_stop(calls->loop, &call->timeout);
	}
	/* The copy goes first: while it is open, the caller's close() would not take the socket out of its epoll set.
	 */
	uint64_t id = result == 0 ? call_socket_id(call) : 0;
	fd_close(&call->fd);
	fd_close(&call->held);
	if (respond(calls, call->id, result) == -ENOENT && id)
		calls->unheard[calls->unheard_count++ % UNHEARD_KEPT] = id;
	free(call);
}

static int copy_arguments(struct call *call, const struct seccomp_data *data)
{
	call->number = (int)data->args[0];
	call->fd = caller_take_fd(&call->calls->callers, call->thread, call->number, &call->who);
	if (call->fd < 0)
		return call->fd;
	call->to_length = (socklen_t)data->args[2];
	if (call->to_length > sizeof(call->to))
		return -EINVAL;
	int result = caller_read(call->thread, data->args[1], &call->to, call->to_length);
	if (result < 0)
		return result;
	call->file_flags = fcntl(call->fd, F_GETFL);
	/* The caller may have died and its id been reused while we read, so the copies could be anyone's. */
	return is_valid(call) ? 0 : -ESRCH;
}

struct call *call_receive(struct calls *calls)
{
	struct seccomp_notif notification = { 0 };
	if (ioctl(calls->listener, SECCOMP_IOCTL_NOTIF_RECV, &notification) < 0)
		return NULL;
	struct call *call = malloc(sizeof(*call));
	if (!call) {
		respond(calls, notification.id, -ENOBUFS);
		return NULL;
	}
	*call = (struct call){ .calls = calls,
		               .id = notification.id,
		               .thread = (pid_t)notification.pid,
		               .attempt = call_try,
		               .held = -1 };
	int result = copy_arguments(call, &notification.data);
	if (result < 0) {
		calls->met_unreachable |= result == -EPERM;
		call_answer(call, result);
		return NULL;
	}
	return call;
}

static void on_alarm(int number)
{
}

static void on_alarm_off(struct ev_loop *loop, ev_timer *timer, int events)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	ev_timer_stop(loop, timer);
}

/* O_NONBLOCK is shared with the caller, whose other threads can clear it. An alarm then frees the gate. */
static void keep_alarm_on(struct calls *calls)
{
	if (!ev_is_active(&calls->alarm_off)) {
		struct timeval period = { .tv_usec = ALARM_MICROSECONDS };
		setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
	}
	timer_restart(calls->loop, &calls->alarm_off, 1);
}

static bool is_blocking(const struct call *call)
{
	return !(call->file_flags & O_NONBLOCK);
}

static int connect_once(const struct call *call)
{
	if (connect(call->fd, &call->to.any, call->to_length) == 0)
		return 0;
	if (errno == EINTR)
		return call->to.any.sa_family == AF_UNIX ? -EAGAIN : -EINPROGRESS;
	return -errno;
}

int call_try(struct call *call)
{
	keep_alarm_on(call->calls);
	if (!is_blocking(call))
		return connect_once(call);
	fcntl(call->fd, F_SETFL, call->file_flags | O_NONBLOCK);
	int result = connect_once(call);
	if (result == -EINPROGRESS) {
		result = connect_once(call);
		result = result == -EALREADY ? -EINPROGRESS : result;
	}
	fcntl(call->fd, F_SETFL, call->file_flags);
	return result;
}

/* EAGAIN is a unix socket's full backlog, the end of which no event announces. */
static bool is_unfinished(const struct call *call, int progress)
{
	return progress == -EINPROGRESS || progress == -EALREADY ||
	       (progress == -EAGAIN && call->to.any.sa_family == AF_UNIX);
}

static void try_again(struct call *call)
{
	int progress = call->attempt(call);
	if (!is_unfinished(call, progress))
		call_answer(call, progress < 0 && call->real_error ? -call->real_error : progress);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
	/* Another thread's shutdown() wakes us too, and connecting again would start the connection anew. */
	struct call *call = watcher->data;
	int error = fd_option(call->fd, SOL_SOCKET, SO_ERROR);
	if (error <= 0) {
		try_again(call);
		return;
	}
	/* As after a blocking connect that failed, the socket can be connected again. */
	(void)connect(call->fd, &(struct sockaddr){ .sa_family = AF_UNSPEC }, sizeof(struct sockaddr));
	call_answer(call, -(call->real_error ?: error));
}

static void on_timeout(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct call *call = timer->data;
	call_answer(call, call->progress);
}

/*
 * A thread whose call has been received sleeps interruptibly until a signal is meant for it, and from then on in state
 * D. That names the very thread that will take the signal, as the pending masks cannot, and no other may be given
 * ERESTARTSYS: it would see errno 512. Two looks rule out a passing wait for a lock.
 */
static bool is_signalled(struct call *call)
{
	bool before = call->seemed_signalled;
	call->seemed_signalled = process_state(call->thread) == 'D';
	return before && call->seemed_signalled;
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct calls *calls = timer->data;
	timer_restart(loop, timer, TICK_SECONDS + TICK_SECONDS_PER_CALL * (double)calls->waiting_count);
	for (struct call *call = LIST_FIRST(&calls->waiting), *next; call; call = next) {
		next = LIST_NEXT(call, link);
		if (!is_valid(call))
			call_answer(call, -EINTR);
		else if (is_signalled(call))
			call_answer(call, ev_is_active(&call->timeout) ? -EINTR : -ERESTARTSYS);
		else if (call->progress == -EAGAIN)
			try_again(call);
	}
}

void call_finish(struct call *call, int progress)
{
	if (!is_blocking(call) || !is_unfinished(call, progress)) {
		call_answer(call, progress);
		return;
	}
	struct calls *calls = call->calls;
	call->progress = progress;
	call->is_waiting = true;
	LIST_INSERT_HEAD(&calls->waiting, call, link);
	if (calls->waiting_count++ == 0)
		timer_restart(calls->loop, &calls->tick, TICK_SECONDS);
	struct timeval limit = { 0 };
	getsockopt(call->fd, SOL_SOCKET, SO_SNDTIMEO, &limit, &(socklen_t){ sizeof(limit) });
	ev_io_init(&call->writable, on_writable, call->fd, EV_WRITE);
	ev_timer_init(&call->timeout, on_timeout, (double)limit.tv_sec + (double)limit.tv_usec / 1e6, 0);
	call->writable.data = call->timeout.data = call;
	watch_if(calls->loop, &call->writable, progress != -EAGAIN);
	if (timerisset(&limit))
		ev_timer_start(calls->loop, &call->timeout);
}

void call_pass(struct call *call)
{
	call_finish(call, call->attempt(call));
}

int call_replace_socket(struct call *call, int *fd)
{
	int flags = caller_fd_flags(&call->calls->callers, call->thread, call->number);
	if (flags < 0)
		return flags;
	struct seccomp_notif_addfd request = { .id = call->id,
		                               .flags = SECCOMP_ADDFD_FLAG_SETFD,
		                               .srcfd = (uint32_t)*fd,
		                               .newfd = (uint32_t)call->number,
		                               .newfd_flags = (uint32_t)flags & O_CLOEXEC };
	int result = notify_ioctl(call->calls, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
	if (result == 0) {
		fd_close(&call->fd);
		call->fd = fd_move(fd);
	}
	return result;
}

void calls_set_error(struct calls *calls, uint64_t socket_id, int error)
{
	struct call *call;
	LIST_FOREACH(call, &calls->waiting, link)
		if (call_socket_id(call) == socket_id)
			call->real_error = error;
}

void calls_start(struct calls *calls, struct ev_loop *loop, int *listener)
{
	calls->loop = loop;
	calls->listener = fd_move(listener);
	ev_init(&calls->tick, on_tick);
	ev_init(&calls->alarm_off, on_alarm_off);
	calls->tick.data = calls;
	/* Hands the processor straight to the gate and back. Older kernels refuse, and are only slower. */
	ioctl(calls->listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);

	sigset_t alarm;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);
}
