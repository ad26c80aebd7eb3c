/*
 * What kind of place an address is. Whoever controls a name's DNS can point it anywhere, so an allowed name must not
 * thereby reach the host itself or a cloud's metadata service.
 */
#pragma once

#include "common/endpoint.h"

enum address_class {
	CLASS_PUBLIC,
	CLASS_PRIVATE,    /* fine for a name that a rule spells out, but not for `*` */
	CLASS_RESTRICTED, /* loopback, unspecified, link-local, multicast, cloud metadata: needs a rule of its own */
};

/* The stricter of the address's own class and that of the IPv4 address in it. */
enum address_class classify(const struct address *address);

/* The IPv4 address that a translator or a tunnel would deliver this IPv6 address to. */
bool classify_embedded_v4(const struct address *address, struct address *out);
