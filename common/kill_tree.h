/*
 * Ends every process of the jail.
 *
 * Many jails have no pid namespace that could do it. Instead the caller is a subreaper, so every process of the jail
 * stays its descendant. They are all stopped first and then killed, again and again until none is left.
 */
#pragma once

#include <stdbool.h>

/* Reaps the children that have ended, and says whether any is left. */
bool kill_tree_is_needed(void);

/*
 * Kills and reaps the caller's descendants. From `outside` the jail, those in the caller's own user namespace are
 * spared: a shell may have left it children, as for a process substitution.
 */
void kill_tree(bool outside);
