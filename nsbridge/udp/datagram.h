/* Datagrams on a socket that catches one port for every address (gate/udp_ports.h). */
#pragma once

#include "common/bytes.h"
#include "common/endpoint.h"

enum {
	DATAGRAM_MAX = 65536
};

struct datagram_ends {
	struct endpoint client, server; /* the server as the client has addressed it */
};

/* Returns the length, or a negative errno. Fills in all but the server's port. */
ssize_t datagram_receive(int fd, uint8_t out[DATAGRAM_MAX], struct datagram_ends *ends);

/* Sends to the client, as from the server. `family` is the socket's. A failure loses the datagram. */
void datagram_reply(int fd, int family, const struct datagram_ends *ends, struct bytes data);
