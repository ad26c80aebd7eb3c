#include "seccomp/receiver.h"

#include "common/fd.h"
#include "common/signals.h"
#include "common/thread.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	WAITING_THREADS_MAX = 2
};

static bool has_callers(int listener)
{
	struct pollfd state = { listener, POLLIN, 0 };
	return poll(&state, 1, 0) < 1 || !(state.revents & POLLHUP);
}

/* If the queue is full this waits, and further calls wait in the kernel. */
static void enqueue(const struct receiver *receiver, struct notification *notification)
{
	struct iovec part = { notification, sizeof(*notification) };
	if (sendmsg(receiver->queue, &(struct msghdr){ .msg_iov = &part, .msg_iovlen = 1 }, MSG_NOSIGNAL) < 0)
		notification_answer(notification, -ENOBUFS);
}

static void *receive(void *argument);

/* The other thread counts as waiting from now on. */
static void call_another_thread(struct receiver *receiver)
{
	receiver->waiting++;
	for (int parked = receiver->parked; parked > 0;) {
		if (atomic_compare_exchange_weak(&receiver->parked, &parked, parked - 1)) {
			sem_post(&receiver->unparking);
			return;
		}
	}
	if (++receiver->threads > RECEIVING_THREADS_MAX || thread_start(receive, receiver) < 0) {
		receiver->threads--;
		receiver->waiting--;
	}
}

static void park_if_spare(struct receiver *receiver)
{
	for (int waiting = receiver->waiting; waiting < WAITING_THREADS_MAX;)
		if (atomic_compare_exchange_weak(&receiver->waiting, &waiting, waiting + 1))
			return;
	receiver->parked++;
	while (sem_wait(&receiver->unparking) < 0)
		continue;
}

_Noreturn static void *receive(void *argument)
{
	struct receiver *receiver = argument;
	signal_block_if(SIGALRM, true); /* it is meant for the event loop's thread */
	sem_post(&receiver->has_started);
	for (;;) {
		struct notification notification;
		int result = notification_receive(receiver->listener, &notification);
		if (receiver->is_stopped || (result < 0 && !has_callers(receiver->listener)))
			poll(NULL, 0, -1); /* until the gate exits: the filter may not let one thread end alone */
		if (result < 0)
			continue;
		if (--receiver->waiting == 0 && receiver->may_take_long)
			call_another_thread(receiver);
		if (!receiver->serve_at_once(receiver->owner, &notification))
			enqueue(receiver, &notification);
		park_if_spare(receiver);
	}
}

static void on_queued(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct receiver *receiver = watcher->data;
	struct notification notification;
	if (read(watcher->fd, &notification, sizeof(notification)) == sizeof(notification))
		receiver->serve(receiver->owner, &notification);
}

int receiver_start(struct receiver *receiver, struct ev_loop *loop, int *listener, struct fault *fault)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fault_set(fault, errno, NULL, "cannot make the gate's queue");
	receiver->listener = fd_move(listener);
	receiver->queue = ends[0];
	notification_prefer_quick_wakeups(receiver->listener);
	ev_io_init(&receiver->queued, on_queued, ends[1], EV_READ);
	receiver->queued.data = receiver;
	ev_io_start(loop, &receiver->queued);

	sem_init(&receiver->has_started, 0, 0);
	sem_init(&receiver->unparking, 0, 0);
	receiver->threads = receiver->waiting = 1;
	int result = thread_start(receive, receiver);
	if (result < 0)
		return fault_set(fault, -result, NULL, "cannot start the gate's second thread");
	while (sem_wait(&receiver->has_started) < 0)
		continue;
	return 0;
}

void receiver_stop(struct receiver *receiver, struct ev_loop *loop)
{
	receiver->is_stopped = true;
	ev_io_stop(loop, &receiver->queued);
}
