/*
 * --publish: ports of the host that lead to servers inside the jail.
 *
 * A port is open only while its server listens, so that a health check of it tells the truth. A single port is reserved
 * for the jail's whole life: before the bridge is confined, or later by the launcher. A port of a range is claimed when
 * a server appears on it, and is given back when that has gone.
 */
#pragma once

#include "nsbridge/publish/servers.h"
#include "nsbridge/publish/visitor.h"
#include "policy/settings.h"

enum {
	CLAIMED_SOCKETS_MAX = 512, /* for ranges. A port of localhost takes two */
};

struct publisher {
	struct ev_loop *loop;
	struct settings *settings;
	struct notices *notices;
	struct visitors visitors; /* both less their callback and its owner */
	struct servers servers;

	LIST_HEAD(, published_port) ports;
	size_t open_count, claimed_count;
	bool is_closed;
	ev_timer later_look;
};

/* The owner has filled in the first five fields. Reserves every single port, before the bridge is confined. */
int publisher_open(struct publisher *publisher, struct fault *fault);
void publisher_close(struct publisher *publisher);

/* Takes a socket from host_ports_reserve(). */
int publisher_adopt(struct publisher *publisher, uint16_t jail_port, int *fd);

/* A server has begun to listen on that port inside. With 0, one is about to, on some port. */
void publisher_on_listening(struct publisher *publisher, uint16_t port);

/* Call when the rules or the publications have changed. */
void publisher_review(struct publisher *publisher);
