/*
 * Binds a caller's unix socket to a path.
 *
 * A socket's name is the text that it was bound with, and programs pass that on. So the gate uses the caller's text, on
 * a thread that has the caller's root and working folder for that one call. First it makes sure that the text leads to
 * the folder that was judged. If not, as through /proc/self, it binds in that folder, by the last name alone.
 */
#pragma once

#include "gate/files/guard.h"

int binding_perform(const struct inquiry *inquiry);
