/* Where a URL leads. Only the plainest form counts, since a parser of URLs finds a host in much else. */
#pragma once

#include "policy/destination.h"

struct url {
	struct destination to;
	bool is_plain;    /* it has no TLS */
	const char *rest; /* from the first "/", "?" or "#" on. It points into the text */
};

/* `scheme` is "http" or "ws", and stands for its secure form too. Fails on a user's name, and on a host beyond ASCII.
 */
bool url_parse(const char *text, const char *scheme, struct url *out);

/* HOST:PORT, which is also the rule for it. Returns `out`. */
const char *url_format_host(const struct url *url, char out[DESTINATION_TEXT_MAX]);
