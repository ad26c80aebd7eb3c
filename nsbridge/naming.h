/*
 * Names and the search list. A rule may spell a host as it is typed or in full, and a deny rule for either spelling
 * holds. Clients try each domain of the list in turn and stop at the first that exists, so a stand-in for
 * example.com.svc.cluster.local must not hide example.com.
 */
#pragma once

#include "nsbridge/policy/policy.h"

enum {
	SEARCH_DOMAINS_MAX = 32
};

/* What /etc/resolv.conf said at the start. The clients inside go by the same file. */
struct resolver_config {
	struct address_list nameservers;
	char search[SEARCH_DOMAINS_MAX][HOST_NAME_SIZE];
	size_t search_count;
	int ndots;
};

/* What the jail's nameserver does about a name. */
struct naming {
	enum {
		NAMING_MISSING,  /* NXDOMAIN, so that the client goes on to its next spelling */
		NAMING_UNLISTED, /* a stand-in, with no query sent anywhere */
		NAMING_LOOK_UP,  /* as outside */
	} action;
	char name[HOST_NAME_SIZE]; /* what the stand-in stands for */
	bool is_expansion;         /* the client most likely made the name with its search list */
};

/* All names here are canonical. */
struct naming naming_decide(const struct policy *policy, const struct resolver_config *config, const char *asked);

/* The spelling to try at that step, from 0 on; false after the last. One that would be too long is "". */
bool naming_spell(const struct resolver_config *config, const char *typed, size_t step, char out[HOST_NAME_SIZE]);

/* Whether a nameserver may hear of that spelling of a name, or of any. */
bool naming_may_ask(const struct policy *policy, const struct resolver_config *config, const char *typed,
                    const char *spelling);
bool naming_may_ask_any(const struct policy *policy, const struct resolver_config *config, const char *typed);

/* The verdict on a destination that was found under `spelling`, or under none if that is NULL. */
struct ruling naming_judge(const struct policy *policy, const struct resolver_config *config,
                           const struct destination *typed, const char *spelling);
