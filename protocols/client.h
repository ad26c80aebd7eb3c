/*
 * A connection from the jail to the HTTP proxy, the SOCKS5 proxy, or DNS over TCP. This file has what they share: the
 * phases of such a connection, their deadlines, and the talk with the bridge, which counts the client and keeps a copy
 * of its socket (nsbridge/clients.h).
 */
#pragma once

#include "common/id_table.h"
#include "ipc/channel.h"
#include "policy/destination.h"
#include "protocols/buffered_socket.h"
#include "protocols/departure.h"

/* Starts zeroed, but for the first two. */
struct clients {
	const struct socket_loop *loop;
	struct channel *bridge;
	struct nl_sock *jail_diag; /* may be NULL */

	struct id_table by_id;
	LIST_HEAD(, client) all;
	bool is_draining; /* the command has ended */
};

struct client;

/* A service's state is a struct that starts with the client. Each of its callbacks ends by syncing or freeing. */
struct service {
	size_t size;
	void (*read)(struct client *client); /* in CLIENT_READING, with nothing left to send */
	void (*reached)(struct client *client, const struct reach_result *result, int *far_end);
	void (*turn_away)(struct client *client, int error); /* puts a reply for ETIMEDOUT or ENOBUFS */
	void (*forward)(struct client *client);              /* in CLIENT_FORWARDING, on any event */
	void (*release)(struct client *client);
	uint8_t first_reply_byte; /* with which every answer to a request for a connection starts */
};

enum client_phase {
	CLIENT_IDLE, /* between two requests; the next byte leads to CLIENT_READING */
	CLIENT_READING,
	CLIENT_WAITING,
	CLIENT_FORWARDING, /* the service sets the watchers itself */
	CLIENT_TUNNEL,     /* once all is sent, the bridge relays it */
	CLIENT_CLOSING,    /* once all is sent, it is closed */
};

struct client {
	struct clients *clients;
	struct id_entry entry;
	LIST_ENTRY(client) link;
	const struct service *service;
	void *context; /* the service's */
	struct buffered_socket socket;
	enum client_phase phase;
	ev_timer deadline;
	ev_tstamp last_progress; /* kept once it is deserted */
	bool has_closed;
	struct departure departure; /* watches while the bridge judges and dials */
	struct session *session;    /* while its far end is a host that is opened: see opened/session.h */
};

void client_start(struct clients *clients, const struct service *service, void *context, const struct new_client *told,
                  int *fd);

/* The bridge's messages. One about a client that is gone is ignored. */
void clients_on_reached(struct clients *clients, const struct reach_result *result, int *far_end);
void clients_on_closed(struct clients *clients, uint64_t id);
void clients_on_cut(struct clients *clients, uint64_t id);
void clients_drain(struct clients *clients);

/* Reads the requests that have arrived, without waiting for the loop to notice them. */
void clients_catch_up(struct clients *clients);

/* Asks the bridge for a connection, and waits. It fills in the request's client, host and port. */
void client_reach(struct client *client, const struct destination *to, struct reach_request request);
/* Closes a far end that the bridge has lent, unless it is closed, and has the bridge end or keep the connection. */
void client_release_far_end(const struct client *client, struct buffered_socket *far_end, bool resets,
                            uint32_t keep_seconds);
void client_report(const struct client *client, enum trouble trouble, unsigned status);

/* Enters a phase, with that phase's deadline, and syncs. The client may be gone afterwards. */
void client_enter(struct client *client, enum client_phase phase);
void client_sync(struct client *client);
void client_free(struct client *client, bool reset);

/* The callback for the watchers of any buffered socket whose data is the client. */
void client_on_ready(struct ev_loop *loop, ev_io *watcher, int events);
/* Whether it has closed its socket, or the command has ended. */
bool client_is_deserted(const struct client *client);
/* Bytes have moved: if it is deserted, that earns more time. */
void client_note_progress(struct client *client);
