/*
 * Tells quickly that a path is missing, as most protected names are: some thirty in each writable folder.
 *
 * To try to open each costs a walk from the root. But in the plan's order the names of one folder follow each other, so
 * the folder is kept open, and only the last name is looked up.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* For one pass, in the plan's order: the open folder would not see a later mount on itself or above it. */
struct name_probe {
	int root;   /* as for mounts_open() */
	int folder; /* of the last path, or why it could not be opened */
	char folder_path[PATH_MAX];
};

#define AUTO_NAME_PROBE __attribute__((cleanup(name_probe_close)))

struct name_probe name_probe_at(int root);
void name_probe_close(struct name_probe *probe);

/* True only if mounts_open() would give ENOENT. False also if that is not known. */
bool name_probe_is_missing(struct name_probe *probe, const char *path);
