/* The HTTP proxy's state for one client, shared by the part that reads requests and the part that forwards them. */
#pragma once

#include "nsbridge/client.h"
#include "nsbridge/http.h"

struct http_client {
	struct client client;
	struct http_head request; /* points into the client's peer, until the request is forwarded */
	struct http_url url;

	struct peer origin;
	struct body upload, download;
	bool is_head, may_upgrade, closes;
	bool has_response;      /* its final head has come */
	bool upload_has_failed; /* the origin took no more; its answer may still be there */
	bool is_quiet;          /* the client needs no watching: it has closed its side, or sent its next request */
};

/* Answers with a text and closes. `fields` is "" or whole lines. */
void http_refuse(struct client *client, const char *status, const char *fields, const char *format, ...) PRINTF(4);

/* Forwards the request over the attempt's socket, and the response back. */
void exchange_start(struct http_client *http);
void exchange_step(struct client *client);
