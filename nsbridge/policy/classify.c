#include "nsbridge/policy/classify.h"

#include "common/util.h"

#define V4(a, b, c, d, bits) ADDRESS_V4(a, b, c, d), ADDRESS_V4_PREFIX + (bits)

/* The first row that fits decides. Ranges for documentation count as public: nothing private lives there. */
static const struct {
	struct address network;
	unsigned bits;
	enum address_class class;
} classes[] = {
	{ V4(0, 0, 0, 0, 8), CLASS_REFUSED },
	{ V4(127, 0, 0, 0, 8), CLASS_REFUSED },
	{ V4(169, 254, 0, 0, 16), CLASS_REFUSED }, /* link-local, and most clouds' metadata */
	{ V4(224, 0, 0, 0, 4), CLASS_REFUSED },
	{ V4(255, 255, 255, 255, 32), CLASS_REFUSED },
	{ V4(100, 100, 100, 200, 32), CLASS_REFUSED },                             /* Alibaba Cloud */
	{ V4(168, 63, 129, 16, 32), CLASS_REFUSED },                               /* Azure */
	{ V4(192, 0, 0, 192, 32), CLASS_REFUSED },                                 /* Oracle Cloud */
	{ { { 0xfd, 0x00, 0x0e, 0xc2 } }, 32, CLASS_REFUSED },                     /* AWS */
	{ { { 0xfd, 0x20, 0x00, 0xce, [14] = 0x02, 0x54 } }, 128, CLASS_REFUSED }, /* Google Cloud */
	{ { { 0 } }, 127, CLASS_REFUSED },                                         /* :: and ::1 */
	{ { { 0xfe, 0x80 } }, 10, CLASS_REFUSED },
	{ { { 0xff } }, 8, CLASS_REFUSED },
	{ V4(10, 0, 0, 0, 8), CLASS_PRIVATE },
	{ V4(100, 64, 0, 0, 10), CLASS_PRIVATE },
	{ V4(172, 16, 0, 0, 12), CLASS_PRIVATE },
	{ V4(192, 0, 0, 0, 24), CLASS_PRIVATE },
	{ V4(192, 168, 0, 0, 16), CLASS_PRIVATE },
	{ V4(198, 18, 0, 0, 15), CLASS_PRIVATE },
	{ V4(240, 0, 0, 0, 4), CLASS_PRIVATE },
	{ { { 0xfc } }, 7, CLASS_PRIVATE },
	{ { { 0xfe, 0xc0 } }, 10, CLASS_PRIVATE },
	{ { { 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01 } }, 48, CLASS_PRIVATE },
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
