/*
 * --direct: the caller gets the host's socket in place of its own, and no byte is relayed.
 *
 * That gives native speed, but an epoll registration made before connect() stays with the old socket, so that nginx as
 * a client hangs. Hence it is opt-in. The socket stays harmless because the gate never connects one of the host's, not
 * even to nothing: listen() takes only a socket that has never been connected, or has been disconnected that way.
 */
#pragma once

#include "seccomp/call.h"

#include <sys/time.h>

enum {
	HANDOVER_OPTIONS = 20,
};

struct option_value {
	union {
		int number;
		struct timeval widest;
	};
	socklen_t size;
};

/* It starts zeroed. */
struct handover {
	struct option_value untouched[HANDOVER_OPTIONS]; /* the options of a fresh socket */
};

/* Whether the socket is unbound, and dials localhost in its own address family. */
bool handover_is_possible(const struct call *call, const struct endpoint *to);

/* Takes the call and the host's socket, which is connected. */
void handover_swap(struct handover *handover, struct call *call, int *host);
