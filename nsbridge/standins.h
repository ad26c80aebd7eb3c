/* The address that stands for a name inside the jail, so that a connect tells which name it means. */
#pragma once

#include "nsbridge/policy/destination.h"

enum {
	STANDINS_ALLOWED_MAX = 16384, /* never reused, or a cached address could lead to another host */
	STANDINS_UNLISTED_MAX = 4096, /* reused in turn: they lead nowhere, and only name the denial */
};

struct standin {
	struct address address;
	/* What the name resolved to when it was last asked for, which is what the client would be holding outside. */
	struct address_list real;
	char spelling[HOST_NAME_SIZE]; /* under which they were found, or "" */
	char *name;
};

struct standins {
	void *by_name; /* a search tree */
	size_t allowed, unlisted;
	struct standin *by_index[STANDINS_UNLISTED_MAX + STANDINS_ALLOWED_MAX];
};

/* Finds or makes the name's stand-in. NULL at the limit. */
struct standin *standins_get(struct standins *standins, const char *name, bool is_allowed);

/* NULL if the address stands for nothing. */
const struct standin *standins_find(const struct standins *standins, const struct address *address);
