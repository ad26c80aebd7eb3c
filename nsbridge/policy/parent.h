/* A company proxy that the bridge must go through, and the destinations that bypass it. */
#pragma once

#include "nsbridge/policy/ruleset.h"

enum {
	PARENT_CREDENTIALS_MAX = 4096
}; /* user:password, in bytes */

struct parent_proxy {
	struct destination at; /* port 0 if there is none */
	/* A whole Proxy-Authorization line, or "". */
	char authorization[sizeof("Proxy-Authorization: Basic \r\n") + (PARENT_CREDENTIALS_MAX + 3) / 3 * 4];
};

struct parent {
	struct parent_proxy plain, tunnels; /* each stands in for the other if that is not set */
	struct ruleset bypass;
};

/* [http://][USER:PASSWORD@]HOST[:PORT][/]. No fault repeats the credentials. */
int parent_parse(struct bytes url, struct parent_proxy *out, struct fault *fault);

/* Adds a NO_PROXY list. It has no standard, so an entry that makes no sense here is passed over. */
int parent_add_bypass(struct parent *parent, struct bytes list, struct fault *fault);

/* The proxy for that destination, or NULL to go directly. With port 0, only entries that name no port count. */
const struct parent_proxy *parent_for(const struct parent *parent, const struct destination *to, bool is_plain_http);
