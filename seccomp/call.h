/*
 * One connect() that the gate holds. The gate always makes the call itself, on its own copies of the socket and the
 * address: if it let the kernel continue, another thread could change either after the check.
 */
#pragma once

#include "common/util.h"
#include "seccomp/caller.h"

#include <sys/queue.h>

enum {
	UNHEARD_KEPT = 32
};

struct calls {
	struct ev_loop *loop;
	int listener;
	struct callers callers;
	LIST_HEAD(, call) waiting;
	size_t waiting_count;
	ev_timer tick, alarm_off;
	uint64_t unheard[UNHEARD_KEPT]; /* sockets that were connected for a call which a signal had just ended */
	size_t unheard_count;
	bool met_unreachable; /* the kernel kept the gate from a caller */
};

struct call {
	struct calls *calls;
	uint64_t id;
	pid_t thread;
	struct identity who;
	int number; /* of the descriptor, in the caller */
	int fd, file_flags;
	union socket_address to;
	socklen_t to_length;

	/* How to connect, if not with call_try(). `held` is a descriptor that it needs, closed with the call. */
	int (*attempt)(struct call *call);
	int held;

	LIST_ENTRY(call) link;
	bool is_waiting, seemed_signalled;
	int progress;   /* what the last attempt returned */
	int real_error; /* to give in place of the socket's own */
	ev_io writable;
	ev_timer timeout;
};

void calls_start(struct calls *calls, struct ev_loop *loop, int *listener);

/* The next call, or NULL if it has been dealt with already. */
struct call *call_receive(struct calls *calls);

/* Ends the call with 0 or a negative errno, and frees it. */
void call_answer(struct call *call, int result);

/* Connects the socket without blocking, whatever its mode. */
int call_try(struct call *call);

/* Given what connecting returned, answers now or, for a blocking socket, when the kernel would have. */
void call_finish(struct call *call, int progress);

/* Connects the socket as the kernel would have, and answers. */
void call_pass(struct call *call);

/* Puts another socket under the caller's descriptor. Takes it only on success. */
int call_replace_socket(struct call *call, int *fd);

/* A number that no other socket has had. */
uint64_t call_socket_id(const struct call *call);

/* Blocking calls on that socket will report `error` when it fails. */
void calls_set_error(struct calls *calls, uint64_t socket_id, int error);
