/* The capabilities of the calling thread, as bit masks. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

#define CAP_BIT(capability) (UINT64_C(1) << (capability))

struct caps {
	uint64_t effective, permitted, inheritable;
};

int caps_get(struct caps *out);
int caps_set(const struct caps *caps);
