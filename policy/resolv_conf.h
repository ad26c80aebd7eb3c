/*
 * /etc/resolv.conf, read as glibc reads it, since the clients inside go by the same file. No library gives the search
 * list whole: c-ares has kept it to itself since 1.22, and res_ninit() shows six domains.
 */
#pragma once

#include "policy/destination.h"

enum {
	SEARCH_DOMAINS_MAX = 32,
	NDOTS_MAX = 15,
	RESOLV_CONF_MAX = 1024 * 1024,
};

struct resolver_config {
	struct address_list nameservers;
	char search[SEARCH_DOMAINS_MAX][HOST_NAME_SIZE];
	size_t search_count;
	int ndots;
	bool uses_tcp, uses_edns;
};

struct resolv_conf_sources {
	struct bytes file;
	const char *hostname;     /* its domain is the search list if nothing else names one */
	const char *local_domain; /* $LOCALDOMAIN, or NULL */
	const char *options;      /* $RES_OPTIONS, or NULL */
};

/* What makes no sense is passed over, as libc does. */
void resolv_conf_parse(const struct resolv_conf_sources *sources, struct resolver_config *out);
