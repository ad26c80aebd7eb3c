#include "policy/classify.h"

#include "common/util.h"

#define V4(a, b, c, d, bits) ADDRESS_V4(a, b, c, d), ADDRESS_V4_PREFIX + (bits)
#define V6(bits, ...) { { __VA_ARGS__ } }, bits

/*
 * The first row that fits decides. Private is what IANA's special-purpose registries mark as not globally reachable,
 * except for the ranges for documentation, where nothing private lives.
 */
static const struct {
	struct address network;
	unsigned bits;
	enum address_class class;
} classes[] = {
	{ V4(0, 0, 0, 0, 8), CLASS_RESTRICTED },
	{ V4(127, 0, 0, 0, 8), CLASS_RESTRICTED },
	{ V4(169, 254, 0, 0, 16), CLASS_RESTRICTED }, /* link-local, and most clouds' metadata */
	{ V4(224, 0, 0, 0, 4), CLASS_RESTRICTED },
	{ V4(255, 255, 255, 255, 32), CLASS_RESTRICTED },
	{ V6(127, 0), CLASS_RESTRICTED }, /* :: and ::1 */
	{ V6(10, 0xfe, 0x80), CLASS_RESTRICTED },
	{ V6(8, 0xff), CLASS_RESTRICTED },

	/* The metadata services of other clouds. */
	{ V4(100, 100, 100, 200, 32), CLASS_RESTRICTED },
	{ V4(168, 63, 129, 16, 32), CLASS_RESTRICTED },
	{ V4(192, 0, 0, 192, 32), CLASS_RESTRICTED },
	{ V6(32, 0xfd, 0x00, 0x0e, 0xc2), CLASS_RESTRICTED },
	{ V6(128, 0xfd, 0x20, 0x00, 0xce, [14] = 0x02, 0x54), CLASS_RESTRICTED },
	{ V6(128, 0xfd, 0x00, 0x00, 0xc1, [12] = 0xa9, 0xfe, 0xa9, 0xfe), CLASS_RESTRICTED },
	{ V6(128, 0xfd, 0x00, 0x00, 0x42, [15] = 0x42), CLASS_RESTRICTED },
	{ V6(128, 0xfd, 0x00, 0xa9, 0xfe, 0xa9, 0xfe, [15] = 0x01), CLASS_RESTRICTED },
	{ V6(128, 0xfd, 0x00, 0x01, 0x00, [12] = 0x01, 0x00, 0x02, 0x00), CLASS_RESTRICTED },

	/* What is globally reachable within 2001::/23. */
	{ V6(32, 0x20, 0x01, 0x00, 0x00), CLASS_PUBLIC },               /* Teredo, for which the IPv4 address decides */
	{ V6(128, 0x20, 0x01, 0x00, 0x01, [15] = 0x01), CLASS_PUBLIC }, /* anycast services */
	{ V6(127, 0x20, 0x01, 0x00, 0x01, [15] = 0x02), CLASS_PUBLIC },
	{ V6(32, 0x20, 0x01, 0x00, 0x03), CLASS_PUBLIC },             /* multicast tunnelling */
	{ V6(48, 0x20, 0x01, 0x00, 0x04, 0x01, 0x12), CLASS_PUBLIC }, /* AS112 */
	{ V6(27, 0x20, 0x01, 0x00, 0x20), CLASS_PUBLIC },             /* cryptographic identifiers */

	{ V4(10, 0, 0, 0, 8), CLASS_PRIVATE },
	{ V4(100, 64, 0, 0, 10), CLASS_PRIVATE },
	{ V4(172, 16, 0, 0, 12), CLASS_PRIVATE },
	{ V4(192, 0, 0, 0, 24), CLASS_PRIVATE }, /* with its two anycast addresses, which a nearby router may answer */
	{ V4(192, 88, 99, 2, 32), CLASS_PRIVATE }, /* the 6a44 relay */
	{ V4(192, 168, 0, 0, 16), CLASS_PRIVATE },
	{ V4(198, 18, 0, 0, 15), CLASS_PRIVATE },
	{ V4(240, 0, 0, 0, 4), CLASS_PRIVATE },
	{ V6(48, 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01), CLASS_PRIVATE }, /* NAT64 for local use */
	{ V6(63, 0x01, 0x00), CLASS_PRIVATE },                         /* discard and dummy prefixes */
	{ V6(23, 0x20, 0x01), CLASS_PRIVATE },                         /* protocol assignments, benchmarks among them */
	{ V6(16, 0x5f, 0x00), CLASS_PRIVATE },                         /* segment routing */
	{ V6(7, 0xfc), CLASS_PRIVATE },
	{ V6(10, 0xfe, 0xc0), CLASS_PRIVATE }, /* site-local */
};

static const struct {
	struct address network;
	unsigned bits, offset;
	uint8_t flip;
} embeddings[] = {
	{ { { 0 } }, 96, 12, 0 },                                  /* IPv4-compatible */
	{ { { [8] = 0xff, 0xff } }, 96, 12, 0 },                   /* IPv4-translated */
	{ { { 0x00, 0x64, 0xff, 0x9b } }, 96, 12, 0 },             /* NAT64 */
	{ { { 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01 } }, 48, 12, 0 }, /* NAT64 for local use */
	{ { { 0x20, 0x02 } }, 16, 2, 0 },                          /* 6to4 */
	{ { { 0x20, 0x01, 0x00, 0x00 } }, 32, 12, 0xff },          /* Teredo */
};

bool classify_embedded_v4(const struct address *address, struct address *out)
{
	if (address_is_localhost(address))
		return false;
	for (size_t i = 0; i < COUNT(embeddings); i++) {
		if (!address_in(address, &embeddings[i].network, embeddings[i].bits))
			continue;
		uint8_t raw[4];
		for (size_t k = 0; k < sizeof(raw); k++)
			raw[k] = address->bytes[embeddings[i].offset + k] ^ embeddings[i].flip;
		*out = address_from(AF_INET, raw);
		return true;
	}
	return false;
}

static enum address_class class_of(const struct address *address)
{
	for (size_t i = 0; i < COUNT(classes); i++)
		if (address_in(address, &classes[i].network, classes[i].bits))
			return classes[i].class;
	return CLASS_PUBLIC;
}

enum address_class classify(const struct address *address)
{
	struct address inner;
	enum address_class outer = class_of(address);
	return classify_embedded_v4(address, &inner) && class_of(&inner) > outer ? class_of(&inner) : outer;
}
