/* A connection from the bridge to a server inside the jail. Only the gate can make such a socket. */
#pragma once

#include "nsbridge/dial.h"
#include "nsbridge/hub.h"

struct inward {
	struct hub *hub;
	uint32_t id;
	struct dial *dial;
	void (*done)(void *owner, int result);
	void *owner;
};

/*
 * The owner fills in all but the id. Returns -EINPROGRESS or -ENOBUFS. Later, `done` gets the socket or a negative
 * errno, which is ENOENT if nothing inside has the port. An address of all zeros means either family.
 */
int inward_start(struct inward *inward, const struct endpoint *to, enum route route);
/* Safe on one that is zeroed or done. The owner stops the dial. */
void inward_stop(struct inward *inward);

/* A handler for the gate's channel. */
void inward_on_answer(void *owner, const struct message *message, int *fd);
