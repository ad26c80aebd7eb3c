/*
 * Opens a file for the caller, for writing or to make it.
 *
 * What a device or a file of /proc is depends on who opens it. So those calls are let run, and Landlock keeps them from
 * being turned to anything else. Only where there is no Landlock does the gate open these too, as well as it can.
 */
#pragma once

#include "gate/files/guard.h"

/* Returns what the call comes to, and leaves the file in the inquiry. */
int opening_perform(struct inquiry *inquiry);

/* Opens a name in a folder as the caller, and follows no link. `mode` is as the caller would give it. */
int opening_open(const struct inquiry *inquiry, int folder, const char *name, uint64_t flags, mode_t mode);
