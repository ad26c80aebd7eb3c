/*
 * Explains a command that was not meant to be one.
 *
 * The options of `run` end at the first word that is not an option. So in `-a a.com b.com -- make` the command is
 * b.com, and the same befalls an option that was pasted with a typographic dash. A program may really have such a name,
 * so this only warns, and only if there is no such program.
 */
#pragma once

#include "policy/warnings.h"

/* `option` is the long name of a repeatable option whose value comes just before the command, or else NULL. */
void stray_command_warn(char *const *command, const char *option, struct warnings *warnings);
