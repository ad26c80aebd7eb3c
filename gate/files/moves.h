/*
 * Performs the calls that can make a path lead elsewhere: a rename, and a new link of either kind.
 *
 * Each writable folder is a mount of its own, and the kernel renames and links only within one. So between two the gate
 * makes the call in the host's tree instead. To some places only a plain file may go, since anything else could bring
 * along a link or a repository that the gate has not seen. That gives EXDEV, on which programs copy instead.
 */
#pragma once

#include "gate/files/guard.h"

enum {
	MOVES_WAIT_MILLISECONDS = 200, /* for those that are under way, which a slow file system may hold up */
};

int moves_perform(const struct inquiry *inquiry);

/* For a call that cannot be tied to a descriptor: keeps all moves waiting until moves_resume(), if it returns true. */
bool moves_hold_off(struct guard *guard);
void moves_resume(struct guard *guard);
