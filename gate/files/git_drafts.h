/*
 * Lets git change its config and the list of a rebase, as long as the change runs nothing and redirects nothing.
 *
 * git writes NAME.lock, and renames that over NAME. The command never gets to write either. It is given a file in
 * memory as its draft, while the lock on the disk holds a copy of NAME: the host's git may rename whatever it finds
 * there. At the rename the gate reads the draft once, has policy/files/git/change.h judge those bytes, and installs
 * them. An editor's file that is renamed over NAME is treated as a draft too.
 *
 * A few files of options git writes in place, one after the other. Their drafts are installed at its next call.
 */
#pragma once

#include "gate/files/guard.h"

/* Returns whether it is such a call, and then what it comes to. */
bool git_drafts_serve(struct inquiry *inquiry, int *result);
