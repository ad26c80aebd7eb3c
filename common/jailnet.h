/*
 * The addresses that exist only inside a jail. They come from 198.18.0.0/15, which is set aside for benchmarks and so
 * names no real host. Users rely on them: see jaild(1).
 */
#pragma once

#include "common/endpoint.h"

/* With only 127.0.0.1 and ::1 on `lo`, getaddrinfo() with AI_ADDRCONFIG fails even for localhost. */
static const struct address JAIL_OWN_V4 = ADDRESS_V4(198, 18, 0, 1);
static const struct address JAIL_OWN_V6 = { { 0xfd, 'j', 'a', 'i', 'l', 'd', [15] = 1 } };

static const struct address JAIL_PROXY = ADDRESS_V4(198, 18, 0, 2);
#define JAIL_HTTP_PROXY_URL "http://198.18.0.2:3128"
#define JAIL_SOCKS_PROXY_URL "socks5h://198.18.0.2:1080"

static const struct address JAIL_FIRST_STANDIN = ADDRESS_V4(198, 18, 1, 1);

enum {
	JAIL_HTTP_PORT = 3128,
	JAIL_SOCKS_PORT = 1080,
	DNS_PORT = 53,
	JAIL_ADDRESSES_MAX = 16, /* nameservers, and likewise addresses of the machine's hostname */
};

struct address_list {
	size_t count;
	struct address items[JAIL_ADDRESSES_MAX];
};

static inline bool address_list_has(const struct address_list *list, const struct address *address)
{
	for (size_t i = 0; i < list->count; i++)
		if (address_equal(&list->items[i], address))
			return true;
	return false;
}

/* Drops repeats, and whatever does not fit. */
static inline void address_list_add(struct address_list *list, const struct address *address)
{
	if (list->count < JAIL_ADDRESSES_MAX && !address_list_has(list, address))
		list->items[list->count++] = *address;
}
