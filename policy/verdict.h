/*
 * The one verdict on a destination, for every route and for `jaild check`.
 *
 * It is a pure function: what it needs to know about this machine comes in as facts, and it sends nothing anywhere. The
 * verdict owns its text, so it outlives the rules that it came from.
 *
 * Clients dial the names in /etc/hosts by address, and a name may be listed there as localhost. Each such spelling must
 * get the same verdict, so the destination is first renamed to the form that the rules and the user know it by.
 */
#pragma once

#include "policy/hosts.h"
#include "policy/publication.h"
#include "policy/request_verdict.h"
#include "policy/search_list.h"
#include "policy/upstream.h"

/* How much is known of a name's addresses. */
enum resolution {
	RESOLUTION_NONE,    /* nothing, and the verdict must do without */
	RESOLUTION_ON_CALL, /* nothing yet: the verdict may ask for a lookup */
	RESOLUTION_FAILED,
	RESOLUTION_FOUND,
};

struct verdict_request {
	/* A unix socket of the host's, by its real path; "" asks about datagram sockets as such. */
	const char *path;
	bool path_is_foreign, is_datagram;

	/* If the path is NULL, a host and a port. */
	struct destination to;
	bool is_udp;
	enum resolution resolution;
	struct address_list addresses; /* that were found, */
	const char *spelling;          /* under this full name */
	bool is_by_address;            /* the client dialled the first of them, which stands for the name */
	bool is_plain_http, skips_upstream;
};

struct verdict_facts {
	const struct hosts *hosts;
	const struct upstream *upstream;
	const void *machine; /* for the two functions */
	bool (*is_own_address)(const void *machine, const struct address *address);

	/* `jaild check` knows none of these. */
	const struct resolver_config *search_list; /* needed unless the resolution is RESOLUTION_NONE */
	const struct publications *published;
	bool (*port_is_unused)(const void *machine,
	                       const struct destination *to); /* false unless it is a port of this machine */
};

struct verdict {
	enum {
		VERDICT_DENY,
		VERDICT_ALLOW,
		VERDICT_REFUSE,  /* fail as a dead service does, for that is what it is: this is no denial */
		VERDICT_LOOK_UP, /* resolve the name, and ask again */
	} action;
	enum reason reason;
	struct address culprit; /* the resolved address that a denial is about */
	bool is_quiet;          /* a quiet rule denies it */
	bool has_request_rules;

	struct destination to;                 /* as it is logged */
	struct address_list addresses;         /* that may be dialled */
	const struct upstream_proxy *upstream; /* to go through, or NULL */
	char rule[RULE_TEXT_MAX];              /* "" if none decided */
};

void verdict_reach(const struct policy *policy, const struct verdict_request *request,
                   const struct verdict_facts *facts, struct verdict *out);

/*
 * The same for a destination that the user has let through once: as if `rule` were the only allow rule. It is not named
 * in the verdict, since it is none of the policy's.
 */
void verdict_reach_once(const struct policy *policy, const char *rule, const struct verdict_request *request,
                        const struct verdict_facts *facts, struct verdict *out);

/* Whether a name that is allowed may be answered with that address: on some port a connect to it would pass. */
bool verdict_may_show(const struct policy *policy, const struct verdict_facts *facts, const char *typed,
                      const char *spelling, const struct address *address);

/* Where an allowed connection leads. It borrows from the arguments. */
struct request_site verdict_site(const struct verdict *verdict, const struct verdict_request *request,
                                 const struct verdict_facts *facts);

/* The verdict as an event, less its outcome, its caller and any route but UDP. It borrows from both arguments. */
struct event verdict_event(const struct verdict *verdict, const struct verdict_request *request);
