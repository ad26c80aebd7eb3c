/* Goes through all the configuration that git may read for a repository. Every includeIf counts as true. */
#pragma once

#include "policy/files/git/config.h"

struct git_sources {
	const char *home; /* or NULL */
	void (*on_entry)(void *owner, const struct git_entry *entry);
	/* May be NULL. For each file but the repository's own, even a missing one. `path` may start at the real
	 * `folder`. */
	void (*on_file)(void *owner, const char *folder, const char *path);
	void *owner;
};

/*
 * `common` is the real git folder that has the config, and `own` the one that has the config.worktree. Returns false if
 * there were too many includes to follow.
 */
bool git_sources_read(const struct git_sources *sources, const char *common, const char *own);

/* Replaces a leading ~ or the like. Fails if the path is empty, or starts at a place that is not known. */
bool git_expand_path(struct bytes path, const char *home, char out[PATH_MAX]);
