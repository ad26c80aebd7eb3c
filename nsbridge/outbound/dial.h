/*
 * Connects to the first of several addresses that answers. If one is silent, the next is tried beside it after a
 * moment, so a dead address family costs a quarter of a second and not two minutes (RFC 8305).
 */
#pragma once

#include "common/jail_addresses.h"
#include "common/util.h"

/* Either `error` is an errno, or *fd is a socket to take. */
typedef void dial_done(void *owner, int error, int *fd);

struct dialler {
	struct ev_loop *loop;
	int fd_ceiling; /* a dial fails with ENOBUFS rather than use a descriptor from this number on */
};

struct dial {
	struct ev_loop *loop; /* NULL unless it is under way */
	int fd_ceiling;
	struct address_list addresses;
	uint16_t port;
	size_t next, open;
	int error;
	ev_io tries[JAIL_ADDRESSES_MAX];
	ev_timer stagger, deadline;
	dial_done *done;
	void *owner;
};

/* `done` is called once, unless dial_stop() comes first. On the loopback that is nearly always before this returns. */
void dial_start(struct dial *dial, const struct dialler *dialler, const struct address_list *addresses, uint16_t port,
                dial_done *done, void *owner);

/* Takes a socket that is connecting already. */
void dial_adopt(struct dial *dial, const struct dialler *dialler, int *fd, dial_done *done, void *owner);

/* Safe on a dial that is zeroed or done. */
void dial_stop(struct dial *dial);
