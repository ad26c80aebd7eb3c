/* A connection from the jail to one of the bridge's own services, and what those have in common. */
#pragma once

#include "nsbridge/attempt.h"
#include "nsbridge/peer.h"

struct client;

/* A service's state is a struct that starts with the client. Each of its callbacks ends by syncing or freeing. */
struct service {
	size_t size;
	void (*read)(struct client *client);                 /* in CLIENT_READING, with nothing left to send */
	void (*attempted)(struct client *client);            /* the attempt is over */
	void (*turn_away)(struct client *client, int error); /* puts a reply for ETIMEDOUT or ENOBUFS */
	void (*exchange)(struct client *client);             /* in CLIENT_EXCHANGING, on any event */
	void (*release)(struct client *client);
};

enum client_phase {
	CLIENT_READING,
	CLIENT_WAITING,
	CLIENT_EXCHANGING, /* the service sets the watchers itself */
	CLIENT_TUNNEL,     /* once all is sent, it is relayed to attempt.fd */
	CLIENT_CLOSING,    /* once all is sent, it is closed */
};

struct client {
	struct hub *hub;
	const struct service *service;
	struct identity caller;
	struct job job;
	struct peer peer;
	enum client_phase phase;
	ev_timer deadline;
	struct attempt attempt;
};

extern const struct service http_service, socks_service, dns_service;

void client_start(struct hub *hub, const struct service *service, const struct identity *caller, int *fd);
void client_attempt(struct client *client, enum route route, const struct destination *to);

/* Enters a phase, with that phase's deadline, and syncs. The client may be gone afterwards. */
void client_enter(struct client *client, enum client_phase phase);
void client_sync(struct client *client);
void client_free(struct client *client, bool reset);

/* The callback for the watchers of any peer whose data is the client. */
void client_on_ready(struct ev_loop *loop, ev_io *watcher, int events);
/* Bytes have moved: if the command has ended, that earns more time. */
void client_note_progress(struct client *client);
