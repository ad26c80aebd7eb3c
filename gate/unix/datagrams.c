#include "gate/unix/datagrams.h"

#include "common/fd.h"
#include "gate/as_caller/credentials.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

/* libc's ioctl() comes two system calls after the refusal. */
static const double PATIENCE_SECONDS = 2;

enum {
	SOCKET_TYPE_MASK = 0xf
};

static int pair_as_caller(const struct notification *call, int ends[2])
{
	AUTO_CREDENTIALS struct credentials credentials = { 0 };
	int result = credentials_read(call, &credentials) ?: credentials_enter(&credentials);
	if (result < 0)
		return result;
	int type = ((int)call->arguments[1] & ~SOCKET_TYPE_MASK) | SOCK_SEQPACKET | SOCK_CLOEXEC;
	result = socketpair(AF_UNIX, type, (int)call->arguments[2], ends) < 0 ? -errno : 0;
	credentials_leave(&credentials);
	return result;
}

static int give_pair(const struct notification *call)
{
	int ends[2] = { -1, -1 }, numbers[2] = { -1, -1 };
	/*
	 * A descriptor that has been given cannot be taken back, so a bad pointer has to show first. A caller with room
	 * for just one keeps that one.
	 */
	int result =
	        pair_as_caller(call, ends) ?: caller_write(call->thread, call->arguments[3], numbers, sizeof(numbers));
	for (size_t i = 0; i < COUNT(ends); i++) {
		if (result >= 0)
			result = numbers[i] =
			        notification_give_fd(call, ends[i], ANY_FD_NUMBER, call->arguments[1] & SOCK_CLOEXEC);
		fd_close(&ends[i]);
	}
	return result < 0 ? result : caller_write(call->thread, call->arguments[3], numbers, sizeof(numbers));
}

static bool is_worth_telling(const struct datagrams *datagrams, const struct identity *who)
{
	for (size_t i = 0; i < datagrams->told_count; i++)
		if (strcmp(datagrams->told[i].program, who->program) == 0)
			return false;
	return datagrams->told_count < PROGRAMS_TOLD_MAX;
}

static void tell_of_first(struct datagrams *datagrams, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct identity *who = &datagrams->refusals[i].who;
		if (is_worth_telling(datagrams, who)) {
			datagrams->told[datagrams->told_count++] = *who;
			channel_send(datagrams->notices->launcher,
			             &(struct message){ MSG_NO_DATAGRAMS, .refused = { *who } }, NULL);
		}
	}
}

static void forget_refusal(struct datagrams *datagrams, size_t index)
{
	datagrams->refusal_count--;
	memmove(&datagrams->refusals[index], &datagrams->refusals[index + 1],
	        (datagrams->refusal_count - index) * sizeof(datagrams->refusals[0]));
	if (index == 0)
		timer_restart(datagrams->loop, &datagrams->patience, datagrams->refusal_count ? PATIENCE_SECONDS : 0);
}

void datagrams_flush(struct datagrams *datagrams)
{
	tell_of_first(datagrams, datagrams->refusal_count);
	datagrams->refusal_count = datagrams->told_count = 0;
	ev_timer_stop(datagrams->loop, &datagrams->patience);
}

static void on_patience(struct ev_loop *loop, ev_timer *timer, int events)
{
	tell_of_first(timer->data, 1);
	forget_refusal(timer->data, 0);
}

static void note_refusal(struct datagrams *datagrams, pid_t thread)
{
	if (datagrams->refusal_count == REFUSALS_MAX)
		ev_invoke(datagrams->loop, &datagrams->patience, EV_TIMER);
	size_t index = datagrams->refusal_count;
	struct identity *who = &datagrams->refusals[index].who;
	if (caller_identify(datagrams->callers, thread, who) < 0 || !is_worth_telling(datagrams, who))
		return;
	datagrams->refusals[index].thread = thread;
	if (datagrams->refusal_count++ == 0) {
		ev_init(&datagrams->patience, on_patience);
		datagrams->patience.data = datagrams;
		timer_restart(datagrams->loop, &datagrams->patience, PATIENCE_SECONDS);
	}
}

/* Only the thread's last refusal led to this ioctl(). */
static void withdraw_refusal(struct datagrams *datagrams, pid_t thread)
{
	size_t after = datagrams->refusal_count;
	while (after > 0 && datagrams->refusals[after - 1].thread != thread)
		after--;
	if (after > 0)
		forget_refusal(datagrams, after - 1);
}

void datagrams_serve(struct datagrams *datagrams, const struct notification *call)
{
	if (call->syscall == SYS_socketpair) {
		int result = give_pair(call);
		if (result == -EPERM)
			notices_tell(datagrams->notices, NOTICE_NO_PAIRS,
			             "a datagram socketpair failed: the seccomp profile must allow process_vm_writev, "
			             "and the program's file must be readable");
		notification_answer(call, result);
	} else if (call->syscall == SYS_socket) {
		note_refusal(datagrams, call->thread);
		notification_answer(call, -EACCES);
	} else {
		withdraw_refusal(datagrams, call->thread);
		notification_let_run(call);
	}
}
