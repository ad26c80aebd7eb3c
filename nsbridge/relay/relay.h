/*
 * Joins two TCP sockets so that each peer sees what the other did: its bytes, its half-close and its reset.
 *
 * Each direction is a flow, and ends on its own. A side is "gone" when it has reset. The side inside the jail is also
 * gone when the command has ended, or has closed the socket. The other side is then still owed the last bytes, and is
 * closed, or reset in its turn, only once it has taken them. Until then both sockets are set to reset when closed, so
 * that a stream which the bridge's death cuts short does not look whole.
 *
 * Sockets are read in the order in which they became readable. A program that writes to a server on one connection, and
 * then asks for the result on another, depends on that. Only bytes that wait for an inspection can be overtaken.
 */
#pragma once

#include "nsbridge/connections.h"
#include "nsbridge/permits.h"
#include "nsbridge/relay/inspection.h"

struct relays {
	struct ev_loop *loop;
	struct connections *connections;

	struct pipe_pool pipes;
	TAILQ_HEAD(, relay_side) readable;
	ev_prepare read_all;
};

void relays_init(struct relays *relays, struct ev_loop *loop, struct connections *connections);

/* Each may be left out. */
struct relay_options {
	struct permit **permit;        /* taken */
	struct inspection *inspection; /* taken */
	bool outer_is_lent;            /* the protocols process has had it, and may have kept it */
	bool inner_is_ours;            /* it does not lead into the jail */
};

/* Takes both sockets, which are non-blocking. The relay frees itself. */
void relay_start(struct relays *relays, int *inner, int *outer, struct relay_options options);

/* The jail's loopback is never congested. Where the default is BBR, that would only hold bulk data back. */
void relay_use_reno(int inner);
