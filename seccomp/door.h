/*
 * Gives a caller's socket a real TCP peer inside the jail, at whatever address it dialled. The peer goes to the bridge.
 * No port stays occupied: a listener lives for one handshake, or while a dial is pending.
 */
#pragma once

#include "seccomp/call.h"

/* A listener that drops every SYN, so that connects to its address stay pending. */
struct stall;
LIST_HEAD(stalls, stall);

/* A connect that is pending until door_accept() or door_refuse() ends it. */
struct knock {
	struct stall *stall;
	struct endpoint from, to;
	uint32_t sequence; /* what an answer to its SYN must acknowledge */
};

bool door_is_stalled(const struct stalls *stalls, const struct endpoint *at);

/* Connects the call's socket, and returns its peer. *progress is for call_finish(). */
int door_open(struct stalls *stalls, struct call *call, const struct endpoint *to, int *progress);

/* Starts the call's socket connecting. On success the knock must end in door_leave(). */
int door_knock(struct stalls *stalls, struct call *call, const struct endpoint *to, struct knock *out);
/* Completes the connect, and returns the socket's peer. */
int door_accept(const struct knock *knock);
/* Fails the connect with ECONNREFUSED. */
void door_refuse(const struct knock *knock);
void door_leave(struct knock *knock);

/* A socket that is bound to `at` even if that address is not the jail's. */
int door_bind(const struct endpoint *at, int type);
