/*
 * Lets the command make a path that is allowed, but was missing at the start, such as a tool's cache in a new home.
 *
 * Such a path has no mount yet, and its folder is read-only. Making it in advance would leave something on the host
 * that the command did not ask for. So when the command does ask, the gate makes it in the host's tree, and mounts it.
 * It makes only what the plan names: the allowed path, or a folder on the way to it. The command may remove again what
 * was made so, and for that the filter of such a jail stops removals too.
 */
#pragma once

#include "gate/files/guard.h"

bool missing_paths_exist(const struct file_plan *plan);

/* Returns whether it is such a call, and then what it comes to. */
bool missing_paths_serve(struct inquiry *inquiry, int *result);
