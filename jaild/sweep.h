/* Ends every process of the jail. There is no pid namespace to do it: the caller is their subreaper. */
#pragma once

#include <stdbool.h>

/*
 * Kills and reaps the caller's descendants. From `outside` the jail, those in the caller's own user namespace are
 * spared: a shell may have left it children, as for a process substitution.
 */
void sweep(bool outside);
