/*
 * What jaild reads in the fields of a request, and what it changes there. HTTP/1 and HTTP/2 share this.
 *
 * A secret goes only into the fields that are listed as holding credentials. Anywhere else, such as in a body or a
 * User-Agent, the server might store it or show it to others.
 */
#pragma once

#include "policy/request.h"
#include "policy/secrets.h"
#include "protocols/http/http_head.h"

/* Starts zeroed, but for the host. */
struct request_facts {
	const char *host; /* that it must name */
	struct request_head head;
	bool has_authority, has_host, has_bad_host;
	char other_host[HOST_NAME_SIZE];
};

void request_facts_note(struct request_facts *facts, struct bytes name, struct bytes value);

/*
 * The value to send to the server, which may lie in `room`; `at` is NULL if the field is dropped. `masked` and
 * `unmasked` are the sets of secrets to be taken out of the response, and to be put into the request.
 */
struct bytes request_field_for_server(const struct secrets *secrets, uint64_t masked, uint64_t unmasked,
                                      struct http_field field, uint8_t room[HTTP_REQUEST_HEAD_MAX]);
