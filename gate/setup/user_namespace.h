/*
 * The jail's user namespace, which lets an ordinary user make a network namespace.
 *
 * Each id is mapped to itself, so files and unix peers see the user that they would see outside. Root's jail gets every
 * id. An ordinary user may map only that user's own, and all others show as nobody's. In a container that has dropped
 * every capability, root cannot map uid 0 at all.
 */
#pragma once

#include "common/caps.h"
#include "common/fault.h"

#include <sys/types.h>

/* In the gate. */
int user_namespace_create(struct fault *fault);

/* Otherwise only the user's own ids exist inside. `caps` are those that jaild was started with. */
bool user_namespace_maps_every_id(const struct caps *caps);

/* In the launcher, which has stayed outside and so may map more than its own ids. */
int user_namespace_map(pid_t gate, const struct caps *caps, struct fault *fault);
