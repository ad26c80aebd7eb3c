/*
 * Names and the search list of /etc/resolv.conf.
 *
 * A client that is given "db" may ask for "db.corp.test", and jaild sees only the latter. Here the name that the user
 * wrote is "typed", and each full name that is tried for it is a "spelling". A rule may name either, and a deny rule
 * for either holds.
 *
 * Clients try each domain of the list in turn, and stop at the first name that exists. Every unlisted name gets a
 * stand-in and so seems to exist. That must not go for example.com.svc.cluster.local, or the client would never get as
 * far as example.com.
 */
#pragma once

#include "policy/policy.h"
#include "policy/resolv_conf.h"

/* What the jail's nameserver does about a name. */
struct lookup_plan {
	enum {
		PLAN_MISSING,  /* NXDOMAIN, so that the client goes on to its next spelling */
		PLAN_UNLISTED, /* a stand-in, with no query sent anywhere */
		PLAN_LOOK_UP,  /* as outside */
	} action;
	char name[HOST_NAME_SIZE]; /* what the stand-in stands for */
	bool is_expansion;         /* the client most likely made the name with its search list */
};

/* All names here are canonical. */
struct lookup_plan search_list_decide(const struct policy *policy, const struct resolver_config *config,
                                      const char *asked);

/* The spelling to try at that step, from 0 on; false after the last. One that would be too long is "". */
bool search_list_spell(const struct resolver_config *config, const char *typed, size_t step, char out[HOST_NAME_SIZE]);

/* The name without the search domain at `index`; false if it is not below that. */
bool search_list_strip(const struct resolver_config *config, size_t index, const char *name, char out[HOST_NAME_SIZE]);

/* Whether a nameserver may hear of that spelling of a name, or of any. */
bool search_list_may_ask(const struct policy *policy, const struct resolver_config *config, const char *typed,
                         const char *spelling);
bool search_list_may_ask_any(const struct policy *policy, const struct resolver_config *config, const char *typed);

/* The verdict on a destination that was found under `spelling`, or under none if that is NULL. */
struct ruling search_list_judge(const struct policy *policy, const struct resolver_config *config,
                                const struct destination *typed, const char *spelling);
