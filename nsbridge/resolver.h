/* Asks the host's nameservers, through c-ares. They hear only of names that the policy lets them. */
#pragma once

#include "common/bytes.h"
#include "common/fault.h"
#include "common/jailnet.h"
#include "nsbridge/naming.h"

enum {
	LOOKUPS_MAX = 1024
}; /* under way at once */

struct lookup_result {
	int error; /* 0, ENOENT for no such name, ENODATA for no address, or EAGAIN */
	struct address_list addresses;
	const char *spelling; /* under which they were found: the name, or the name in a domain of the search list */
	struct bytes reply;   /* for resolver_ask() */
};

enum lookup_kind {
	LOOKUP_ALLOWED,
	LOOKUP_OPTIONAL, /* gives up early, for a host that may have no way to resolve outside names */
	LOOKUP_TRUSTED,  /* the user's own choice, which needs no rule */
};

struct resolver;
struct lookup;
typedef void lookup_done(void *owner, const struct lookup_result *result);

int resolver_open(struct ev_loop *loop, const struct policy *policy, struct resolver **out, struct fault *fault);
const struct resolver_config *resolver_config(const struct resolver *resolver);

/* Both return NULL at the limit. `done` is called once, later, unless the lookup is cancelled first. */
struct lookup *resolver_find(struct resolver *resolver, const char *name, enum lookup_kind kind, lookup_done *done,
                             void *owner);
struct lookup *resolver_ask(struct resolver *resolver, const char *name, uint16_t type, lookup_done *done, void *owner);

/* Safe on NULL. */
void lookup_cancel(struct lookup *lookup);
