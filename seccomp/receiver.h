/*
 * Receives the calls that the filter stops, on threads of its own. Each serves what it can, and queues the rest for the
 * event loop.
 *
 * Before Linux 7.4, a signal that comes between the stop and the receipt fails the call with EINTR. That window is
 * shortest if a thread is already waiting in the receiving ioctl: the kernel then runs it at once, on the caller's own
 * core. The event loop could not do as well, since it waits in epoll and is often still busy with the last call.
 *
 * A call that a thread serves may take any time. So the last thread to leave the ioctl first gets another to wait
 * there. The kernel wakes all that wait for each call, so beyond two they are parked.
 */
#pragma once

#include "common/fault.h"
#include "seccomp/notification.h"

#include <semaphore.h>
#include <stdatomic.h>

enum {
	RECEIVING_THREADS_MAX = 1024, /* if all are busy, further calls wait in the kernel */
};

struct receiver {
	/* The owner sets these four. The first runs on a thread. If it returns false, the loop runs `serve`. */
	bool (*serve_at_once)(void *owner, const struct notification *notification);
	void (*serve)(void *owner, const struct notification *notification);
	void *owner;
	bool may_take_long; /* else one thread is enough */

	int listener;
	int queue; /* the threads' end */
	ev_io queued;
	sem_t has_started, unparking;
	atomic_int threads, waiting, parked;
	atomic_bool is_stopped;
};

/* The threads have the caller's capabilities. Once this returns, the gate's filter allows all that it needs. */
int receiver_start(struct receiver *receiver, struct ev_loop *loop, int *listener, struct fault *fault);

/* Serves no more calls. Their threads stay asleep. */
void receiver_stop(struct receiver *receiver, struct ev_loop *loop);
