/*
 * Answers a write that the rules deny, and has it reported.
 *
 * A call that could make a name gets EACCES and a line. Any other gets the error of a read-only mount, unless an option
 * must see every denial. A write that would fail outside too is no denial, and gets the error that it would get there.
 */
#pragma once

#include "gate/files/guard.h"

/* Returns 0 if this site is no reason to refuse the call, and else what the call comes to. */
int refusal_serve(const struct inquiry *inquiry, const struct site *site);

/* Denies the call for what git would have stored at a path. Returns what it comes to. */
int refusal_deny_git_change(const struct inquiry *inquiry, const char *path, const char *culprit);
