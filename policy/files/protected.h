/*
 * The names that stay read-only in a writable folder, because what they hold would later run outside the jail: git's
 * hooks, a shell's start-up files, an agent's or an editor's settings.
 *
 * At the top of each writable folder, and in the working folder, those above it and the home, they are protected
 * whether or not they exist. Below the first two they are protected where they exist at the start, to a small depth.
 */
#pragma once

#include "policy/files/plan.h"

/* The plan is sealed, and has all the rules. It needs sealing again afterwards. */
int protected_add_names(struct file_plan *plan, const struct file_rules *rules, struct fault *fault);

/* Whether the path would be protected if a folder above it were writable. It goes by the text alone. */
bool protected_is_by_name(const char *path);

/* Whether an entry of this name is protected in a root, or leads to one that is, as .git does. */
bool protected_is_notable(const char *name);

/* For an absolute path, whether or not it exists. */
void protected_add_path(struct file_plan *plan, const char *path);

/* For a settings file, unless it is a pipe or the like. `path` may be relative to the real `folder`. */
void protected_add_file(struct file_plan *plan, const char *folder, const char *path);
