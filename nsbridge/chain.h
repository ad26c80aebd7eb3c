/* Asks an upstream proxy for a tunnel. */
#pragma once

#include "nsbridge/peer.h"
#include "nsbridge/policy/parent.h"

struct chain {
	struct peer peer;
	ev_timer deadline;
	unsigned status; /* the proxy's, once it has answered */
	void (*done)(void *owner, int result);
	void *owner;
};

/* Takes a connection to the proxy. Later, `done` gets the tunnel or a negative errno. */
void chain_start(struct chain *chain, struct ev_loop *loop, int *fd, const struct parent_proxy *proxy,
                 const struct destination *to, void (*done)(void *owner, int result), void *owner);

/* Safe on a chain that is zeroed or done. */
void chain_stop(struct chain *chain);
