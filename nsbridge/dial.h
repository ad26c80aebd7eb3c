/* Connects to the first of several addresses that answers, without waiting out one that does not (RFC 8305). */
#pragma once

#include "common/jailnet.h"
#include "common/util.h"

struct dial {
	struct ev_loop *loop;
	struct address_list addresses;
	uint16_t port;
	size_t next, open;
	int error;
	ev_io tries[JAIL_ADDRESSES_MAX];
	ev_timer stagger, deadline;
	void (*done)(void *owner, int result);
	void *owner;
};

/* Makes dials fail with ENOBUFS rather than use a descriptor from this number on, for the whole process. */
void dial_set_ceiling(int fd);

/*
 * Returns the socket or a negative errno. With -EINPROGRESS, one of those comes later through `done`, unless
 * dial_stop() comes first.
 */
int dial_start(struct dial *dial, struct ev_loop *loop, const struct address_list *addresses, uint16_t port,
               void (*done)(void *owner, int result), void *owner);

/* Takes a socket that is connecting already. The result comes through `done`. */
void dial_adopt(struct dial *dial, struct ev_loop *loop, int *fd, void (*done)(void *owner, int result), void *owner);

/* Safe on a dial that is zeroed or done. */
void dial_stop(struct dial *dial);
