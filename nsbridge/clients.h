/*
 * The bridge's side of each connection from the jail to the HTTP proxy, the SOCKS5 proxy or DNS over TCP. The protocols
 * process talks to the client (protocols/client.h), and asks here for each destination, which is judged like any other.
 *
 * The bridge keeps a copy of the client's socket, and who made it. So it needs nothing from that process to count the
 * client, to name it in a report, to cut it, or to relay it once it has become a tunnel. The far end is lent to that
 * process only for plain HTTP, and for a connection that is opened (opened.h), which counts as a client on any route.
 * The bridge keeps a copy of that too, and ends the connection for both.
 */
#pragma once

#include "common/id_table.h"
#include "nsbridge/opened.h"
#include "nsbridge/protocols_link.h"
#include "nsbridge/relay/relay.h"

enum {
	TURNED_AWAY_MAX = 16, /* clients beyond the limit on connections that are given time to read why */
};

struct clients {
	struct protocols_link *protocols;
	struct connections *connections;
	struct relays *relays;
	const struct outbound *outbound;

	struct id_table by_id;
	struct opened_list opened;
};

/* From the gate. */
void clients_add(struct clients *clients, uint16_t port, const struct identity *caller, int *fd);

/* Joins the jail's end of a connection to the far end of an attempt. It takes the attempt if it opens the connection.
 */
void clients_join(struct clients *clients, int *inner, struct attempt **attempt);

/* After a change of the rules. `taken` is as in opened.h. */
void clients_review(struct clients *clients, const struct ruleset *taken);

/* From the protocols process. A message about a client that is gone is ignored. */
void clients_on_reach(struct clients *clients, const struct reach_request *request);
void clients_on_release(struct clients *clients, const struct far_end_release *release);
void clients_on_tunnel(struct clients *clients, uint64_t id);
void clients_on_done(struct clients *clients, uint64_t id);
void clients_on_trouble(struct clients *clients, const struct trouble_report *report);
void clients_on_greeting(struct clients *clients, const struct greeting *greeting);
void clients_on_request(struct clients *clients, const struct request_question *question);
