/* An opened connection, as the code for one version of HTTP sees it: two wires, and what the bridge has planned. */
#pragma once

#include "policy/secrets.h"
#include "protocols/client.h"
#include "protocols/opened/request_fields.h"
#include "protocols/opened/wire.h"

struct passage {
	struct client *owner;
	struct wire client, server;
	struct destination to;
	bool is_judged;
	const struct secrets *secrets;
	uint64_t masked, unmasked;     /* sets of them: in responses, and in requests */
	bool is_undecided, is_overdue; /* the client's first bytes could yet become HTTP; and have for too long */
	bool has_met_stand_in;
	bool is_over; /* nothing more will be put for the client */
};

/* A version of HTTP. */
struct dialect {
	void *(*start)(struct passage *passage); /* NULL if memory ran out */
	bool (*step)(void *state);               /* moves what it can between the wires, and says whether it has */
	void (*judged)(void *state, const struct request_answer *answer);
	bool (*has_upload)(const void *state); /* something that the client has sent is yet to be put for the server */
	void (*free)(void *state);
};

/* A response that jaild makes itself. Its status is 0 if there is none. */
struct own_response {
	unsigned status;
	const char *reason, *text;
};

extern const struct own_response RESPONSE_WITHHELD;

struct own_response passage_denial(const struct request_answer *answer);

/* Returns the body in `out`. */
struct bytes passage_spell(const struct own_response *response, char out[EXPLANATION_MAX]);

/* As request_field_for_server(). The user is told of a stand-in that is left. */
struct bytes passage_field_for_server(struct passage *passage, struct http_field field,
                                      uint8_t room[HTTP_REQUEST_HEAD_MAX]);

/* What becomes of a request. With no response and no wait, it may go on. */
struct admission {
	struct own_response response;
	bool waits; /* for the dialect's `judged` */
};

struct admission passage_admit(const struct passage *passage, int32_t stream, const struct request_facts *facts);
