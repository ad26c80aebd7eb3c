/*
 * The bridge's side of a connect() in the jail, which the gate brings as a message.
 *
 * The bridge answers once it has judged and dialled; if the far end is slow, it first says that it is dialling, and if
 * the verdict is, that it is holding. The
 * gate then sends the jail's end of the connection, and the two ends are relayed.
 */
#pragma once

#include "nsbridge/clients.h"

struct connect_requests {
	struct channel *gate;
	const struct outbound *outbound;
	struct connections *connections;
	struct clients *clients;
	bool direct;

	struct request *by_slot[SLOTS_MAX]; /* the gate gives each slot to one request at a time */
};

void connect_requests_on_tcp(struct connect_requests *requests, const struct connect_request *asked);
void connect_requests_on_unix(struct connect_requests *requests, const struct unix_request *asked);
/* Ends a request. *fd is the jail's end of the connection, or -1 if there will be none. */
void connect_requests_on_end(struct connect_requests *requests, uint32_t id, int *fd);
