/* Swaps secrets and their stand-ins in a text, in place. `set` is a set of secrets. */
#pragma once

#include "policy/secrets.h"

/* Of a text that may go on. */
struct masked {
	size_t safe;    /* so many bytes will not change, whatever follows */
	size_t settled; /* so many of those need not be seen again with what follows */
	bool has_changed;
};

/* Puts a stand-in for each secret, also where it is in base64. */
struct masked mask_so_far(const struct secrets *secrets, uint64_t set, uint8_t *text, size_t length);
/* The same for a text that is whole. Returns whether it has changed. */
bool mask(const struct secrets *secrets, uint64_t set, void *text, size_t length);

/* Puts each secret for its stand-in, unless it has a control character, which would break a line. */
void unmask(const struct secrets *secrets, uint64_t set, uint8_t *text, size_t length);
