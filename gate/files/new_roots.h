/*
 * Finds a repository of the host's above a path that is about to be written, if the plan lacks it. The host may have
 * made it during this command, or it may lie where the search does not go.
 *
 * For a protected name the gate always looks. A repository's config can protect any other name too, so where the search
 * does go, it looks for those as well, but only once in a while for each folder.
 */
#pragma once

#include "gate/files/guard.h"

bool new_roots_find(const struct inquiry *inquiry, const char *path, char root[PATH_MAX]);
