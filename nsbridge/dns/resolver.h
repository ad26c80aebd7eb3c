/*
 * Asks the host's nameservers, through c-ares.
 *
 * A query is itself a way to send data out, so the nameservers hear only of names that a rule allows. c-ares is
 * therefore never left to apply the search list: this file tries each spelling in turn, and asks the policy about each
 * (see policy/search_list.h).
 */
#pragma once

#include "common/bytes.h"
#include "common/fault.h"
#include "common/jail_addresses.h"
#include "policy/search_list.h"

enum {
	LOOKUPS_MAX = 8192,                /* under way at once */
	DNS_BURST_BYTES = 4 * 1024 * 1024, /* asked of the kernel for a DNS socket's buffer, which may grant less */
};

struct lookup_result {
	int error; /* 0, ENOENT for no such name, ENODATA for no address, or EAGAIN */
	struct address_list addresses;
	const char *spelling;  /* under which they were found: the name, or the name in a domain of the search list */
	const char *canonical; /* the name at the end of its aliases */
	uint32_t ttl;
	struct bytes reply; /* for resolver_ask(), whose error is ENODATA if this holds no answer */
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

/* Takes on a changed resolv.conf. If its nameservers are others, the lookups under way fail. */
void resolver_reload(struct resolver *resolver, struct bytes text);

/*
 * The first asks for both address families. All return NULL at the limit. `done` is called once, later, unless the
 * lookup is cancelled first.
 */
struct lookup *resolver_find(struct resolver *resolver, const char *name, enum lookup_kind kind, lookup_done *done,
                             void *owner);
struct lookup *resolver_find_family(struct resolver *resolver, const char *name, int family, lookup_done *done,
                                    void *owner);
struct lookup *resolver_ask(struct resolver *resolver, const char *name, uint16_t type, lookup_done *done, void *owner);

/* Safe on NULL. */
void lookup_cancel(struct lookup *lookup);
