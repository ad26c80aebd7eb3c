/* Asks the host's nameservers, through c-ares. It checks no policy: only names that may be heard of come here. */
#pragma once

#include "common/bytes.h"
#include "common/fault.h"
#include "common/jailnet.h"
#include "nsbridge/policy/destination.h"

enum {
	LOOKUPS_MAX = 1024, /* under way at once */
	SEARCH_DOMAINS_MAX = 32,
};

/* What /etc/resolv.conf said at the start. The clients inside go by the same file. */
struct resolver_config {
	struct address_list nameservers;
	char search[SEARCH_DOMAINS_MAX][HOST_NAME_SIZE];
	size_t search_count;
	int ndots;
};

struct lookup_result {
	int error; /* 0, ENOENT for no such name, ENODATA for no address, or EAGAIN */
	struct address_list addresses;
	struct bytes reply; /* for resolver_ask() */
};

struct resolver;
struct lookup;
typedef void lookup_done(void *owner, const struct lookup_result *result);

int resolver_open(struct ev_loop *loop, struct resolver **out, struct fault *fault);
const struct resolver_config *resolver_config(const struct resolver *resolver);

/*
 * Both return NULL at the limit. `done` is called once, later, unless the lookup is cancelled first. An `optional` one
 * gives up early, for a host that may have no way to resolve outside names.
 */
struct lookup *resolver_find(struct resolver *resolver, const char *name, bool optional, lookup_done *done,
                             void *owner);
struct lookup *resolver_ask(struct resolver *resolver, const char *name, uint16_t type, lookup_done *done, void *owner);

/* Safe on NULL. */
void lookup_cancel(struct lookup *lookup);

int name_dots(const char *name);
/* The first domain of the search list that the name is below, or NULL. */
const char *search_suffix(const struct resolver_config *config, const char *name);
