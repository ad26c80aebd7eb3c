/* The heads of HTTP/1 messages. Whatever two servers could read in two ways is invalid. */
#pragma once

#include "nsbridge/body.h"
#include "nsbridge/policy/destination.h"

enum {
	HTTP_HEAD_MAX = 64 * 1024
};

enum {
	SWITCHING_PROTOCOLS = 101,
	PROXY_AUTHENTICATION_REQUIRED = 407,
	GATEWAY_TIMEOUT = 504
};

/* Its slices point into the input. */
struct http_head {
	struct bytes first_line, fields;
	struct bytes method, target; /* of a request */
	unsigned status;             /* of a response */
	bool is_1_0;
	bool closes;   /* the sender wants no more on this connection */
	bool upgrades; /* it asks for, or agrees to, another protocol */
	struct body body;
};

struct http_field {
	struct bytes name, value;
};

/* `out` is a struct http_head. The body of a response is as its fields say, whatever was asked. */
enum parse http_parse_request(struct bytes *in, void *out);
enum parse http_parse_response(struct bytes *in, void *out);

/* Takes the next field of a head that has been parsed. */
bool http_next_field(struct bytes *fields, struct http_field *out);

struct http_url {
	struct destination to;
	struct bytes authority, path; /* as written; the path may be empty or start with '?' */
};

/* Only http://. A user name is dropped. */
bool http_parse_url(struct bytes target, struct http_url *out);
