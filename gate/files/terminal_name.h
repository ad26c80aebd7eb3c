/*
 * Lets the command's terminal keep its name, although the jail has pseudo-terminals of its own and sees no other.
 *
 * The terminal is mounted at the path that it has outside, which is where ttyname() and $GPG_TTY look for it. In
 * /dev/pts such a path exists only while a pseudo-terminal has that number, so the gate holds one that nobody uses.
 */
#pragma once

#include "gate/files/view.h"

/*
 * For the first standard stream that is a terminal. If it fails, the terminal merely has no name. Returns a descriptor
 * that must stay open, or -1.
 */
int terminal_name_keep(const struct view *view);
