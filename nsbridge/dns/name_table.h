/*
 * Which name each address stands for, inside the jail.
 *
 * connect() carries only an address, and rules are about names. So each address that the jail's nameserver hands out is
 * held by one name, and a connect to it is judged as that name. A name holds its real addresses where it can. Many
 * names may share one address, and some addresses must not be shown, so a name can also hold a stand-in, from a range
 * that names no real host.
 *
 * The table never runs out: the name that was used longest ago makes room. Unlisted names have a share of their own, so
 * that no flood of them pushes out an allowed one. Stand-ins are handed out in turn, so one that a client has cached
 * leads nowhere, rather than to another host, for as long as possible.
 */
#pragma once

#include "policy/destination.h"

#include <sys/queue.h>

enum {
	NAMES_ALLOWED_MAX = 32768,
	NAMES_UNLISTED_MAX = 4096,
	NAME_HOLDINGS_MAX = 64,    /* real addresses of one name: a client may have cached an earlier answer */
	HOLDINGS_MAX = 256 * 1024, /* of all names */
};

struct known_name {
	const char *name;     /* as typed */
	const char *spelling; /* under which it was found; "" if no rule allows it */
	char *canonical;      /* at the end of its aliases, or NULL */
	/* What it resolved to when it was last asked for, which is what the client would be holding outside. */
	struct address_list v4, v6;

	TAILQ_ENTRY(known_name) link;
	TAILQ_HEAD(, holding) holdings;
	size_t holding_count;
	struct holding *standin;
};

struct name_table {
	void *by_name, *by_address; /* search trees */
	struct name_queue {
		TAILQ_HEAD(, known_name) names; /* the one that was used longest ago comes first */
		size_t count;
	} allowed, unlisted;
	size_t holding_count;
	uint32_t next_standin;
};

void name_table_init(struct name_table *table);

/* Finds or makes an entry, which lasts until the next call. NULL if memory ran out. */
struct known_name *name_table_get(struct name_table *table, const char *name, const char *spelling);
bool name_table_has(const struct name_table *table, const char *name, const char *spelling);

/* Returns false if another name holds the address. */
bool name_table_hold(struct name_table *table, struct known_name *entry, const struct address *address);
/* Gives the name's stand-in in that address family. Returns false if memory ran out. */
bool name_table_standin(struct name_table *table, struct known_name *entry, int family, struct address *out);

/* NULL if the address stands for nothing. */
const struct known_name *name_table_find(struct name_table *table, const struct address *address);
