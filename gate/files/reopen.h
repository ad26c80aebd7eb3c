/*
 * Keeps >/dev/stdout working for a command of `jaild exec` whose output goes to a file or FIFO outside the writable
 * paths, or to a pseudo-terminal of the host's.
 *
 * Landlock gets a rule for each file that the first command inherits, and can get none later. So in a named jail the
 * gate opens such a file on the caller's behalf. It does so only through its own copy of a descriptor with which the
 * caller can write that file already.
 */
#pragma once

#include "gate/as_caller/path_walk.h"
#include "seccomp/caller.h"

/* `flags` are 0 unless the call is an open. Returns whether it has been answered. */
bool reopen_serve(const struct notification *call, const struct credentials *credentials, struct callers *callers,
                  const struct walk_end *end, int flags);
