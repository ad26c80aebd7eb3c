/* Everything that flags, variables and settings files can say about the network, merged. */
#pragma once

#include "nsbridge/policy/policy.h"

struct settings {
	struct policy policy;
};
