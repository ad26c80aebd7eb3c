/*
 * A connection to a host that has a secret or a request rule, from its first byte to its end.
 *
 * The client's first bytes are looked at, and left in the socket. The bridge (nsbridge/opened.h) answers with a plan,
 * or takes the connection back if it is another protocol, such as ssh. Then come the handshakes, if it is TLS, and then
 * HTTP/1 or HTTP/2 moves the messages.
 *
 * When the client is gone, what it has sent is still delivered. The client sees the server end as it did: in order,
 * without TLS's last word, or with a reset.
 */
#pragma once

#include "protocols/opened/authority.h"
#include "protocols/opened/passage.h"

/* What all sessions share. */
struct opener {
	const struct secrets *secrets;
	struct authority authority;
};

/* For a client that is such a connection from its start. Its context is the opener. */
extern const struct service opened_service;

/*
 * For a client of the HTTP proxy, whose context is the opener too, and whose one request has been read. From then on
 * `forward` of that service must call session_step(), and `release` session_free(). The client may be gone afterwards.
 */
void session_start_with(struct client *client, const struct http_head *request, const struct http_url *url,
                        const struct reach_result *result, int *far_end);
void session_step(struct client *client);
void session_free(struct client *client);

/* From the bridge. One about a client that is gone is ignored. */
void sessions_on_plan(struct clients *clients, const struct opening_plan *plan);
void sessions_on_judged(struct clients *clients, const struct request_answer *answer);
