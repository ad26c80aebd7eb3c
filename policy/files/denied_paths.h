/* Adds a denied path to a plan, with all that the denial rests on. */
#pragma once

#include "policy/files/plan.h"

/*
 * `path` is absolute, or relative to the real `folder`. `denial` has the node's rules and marks. With `must_exist`, a
 * missing path is left out. Returns 0, or a negative errno if there is no telling where the path leads.
 */
int denied_paths_add(struct file_plan *plan, const char *folder, const char *path, struct file_node denial,
                     bool must_exist);

/* Keeps only the links on the way to an absolute path, such as the folder at which a pattern starts. */
void denied_paths_keep_links(struct file_plan *plan, const char *path, struct file_node denial);
