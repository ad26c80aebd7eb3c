/*
 * Tells quickly that a path is missing, as most protected names are: some thirty in each writable folder.
 *
 * To try to open each costs a walk from the root. But in the plan's order the names of one folder follow each other, so
 * the folder is kept open, and only the last name is looked up.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* It serves one pass over the plan. A mount that is made meanwhile must come before the paths below it. */
struct name_probe {
	int root;   /* as for mounts_open() */
	int folder; /* of the last path, or why it could not be opened */
	char folder_path[PATH_MAX];
};

#define AUTO_NAME_PROBE __attribute__((cleanup(name_probe_close)))

struct name_probe name_probe_at(int root);
void name_probe_close(struct name_probe *probe);

/* Whether mounts_open() would give ENOENT. */
bool name_probe_is_missing(struct name_probe *probe, const char *path);
