/*
 * Performs, on the caller's behalf, each call that makes a name or opens a file for writing.
 *
 * Mounts can guard only what exists, and the host takes one away whenever it replaces a file. Nor can the gate judge a
 * call and then let it run, since another thread can change the path after the check. So the gate copies the arguments,
 * walks the path to its folder as the caller would (site.h), judges the real path, and makes the call itself, on that
 * very folder and with the caller's credentials. It works in the jail's tree, so the mounts hold for it too.
 *
 * A verdict stays true while the call is made, with no lock: the gate performs every rename, and never moves a folder
 * to or from a place with a guarded path below it.
 *
 * Removals and changes of attributes need a name that exists, so the mounts alone enforce the rules on them. They are
 * stopped only if an option must see each denial, or for missing_paths.h.
 */
#pragma once

#include "gate/files/guard.h"

int writes_start(struct guard *guard, struct ev_loop *loop, struct fault *fault);

/* For any receiving thread. Returns false if it is no such call. */
bool writes_serve(struct guard *guard, const struct notification *notification);

/* For the event loop, when a command has ended: tells of all that is still untold. */
void writes_report(struct guard *guard);
