/*
 * Lets the command make a path that is allowed, but was missing at the start, such as a tool's cache in a new home.
 *
 * Such a path has no mount yet, and its folder is read-only. Making it in advance would leave something on the host
 * that the command did not ask for. So when the command does ask, the gate makes it in the host's tree, as the caller,
 * and mounts it. It makes only what the plan names: the allowed path, or a folder on the way to it.
 */
#pragma once

#include "gate/as_caller/credentials.h"
#include "gate/files/upkeep.h"
#include "gate/files/write_call.h"

struct creation {
	struct upkeep *upkeep;
	const struct notification *notification;
	const struct credentials *credentials;
	const struct write_call *call;
};

/* Returns true if the call has been dealt with. */
bool first_creation_serve(const struct creation *creation, const struct write_attempt *attempt,
                          const struct file_verdict *verdict);
