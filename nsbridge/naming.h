/*
 * What the jail's nameserver does about a name. Clients try each domain of the search list in turn and stop at the
 * first that exists, so a stand-in for example.com.svc.cluster.local must not hide example.com.
 */
#pragma once

#include "nsbridge/policy/policy.h"
#include "nsbridge/resolver.h"

struct naming {
	enum {
		NAMING_MISSING,  /* NXDOMAIN, so that the client goes on to its next spelling */
		NAMING_UNLISTED, /* a stand-in, with no query sent anywhere */
		NAMING_LOOK_UP,  /* as outside */
	} action;
	char name[HOST_NAME_SIZE]; /* what the stand-in stands for */
	bool is_expansion;         /* the client most likely made the name with its search list */
};

/* `asked` is canonical. */
struct naming naming_decide(const struct policy *policy, const struct resolver_config *config, const char *asked);
