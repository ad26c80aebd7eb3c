/*
 * Receives the calls that the filter stops, on a thread of its own, and queues them for the event loop.
 *
 * Before Linux 7.4, a signal that comes between the stop and the receipt fails the call with EINTR. That window is
 * shortest if a thread is already waiting in the receiving ioctl: the kernel then runs it at once, on the caller's own
 * core. The event loop could not do as well, since it waits in epoll and is often still busy with the last call.
 */
#pragma once

#include "common/fault.h"
#include "seccomp/notification.h"

#include <semaphore.h>

struct receiver {
	/* The owner sets these three. The first runs on the thread. If it returns false, the loop runs `serve`. */
	bool (*serve_at_once)(const void *owner, const struct notification *notification);
	void (*serve)(void *owner, const struct notification *notification);
	void *owner;

	int listener;
	int queue; /* the thread's end */
	ev_io queued;
	sem_t has_started;
};

/* The thread has the caller's capabilities. Once this returns, the gate's filter allows all that it needs. */
int receiver_start(struct receiver *receiver, struct ev_loop *loop, int *listener, struct fault *fault);

/* Serves no more calls. Their threads stay asleep. */
void receiver_stop(struct receiver *receiver, struct ev_loop *loop);
