/* The files with which git finds a repository. They may be hostile, so reading one never blocks and is bounded. */
#pragma once

#include "common/bytes.h"
#include "policy/files/real_path.h"

enum {
	GIT_TEXT_MAX = 4 * 1024 * 1024, /* of a config or of a rebase's list */
};

/* Each `folder` here is real, and a `name` may be any path. */
bool git_has_entry(const char *folder, const char *name);
bool git_is_repository(const char *folder);
/* Whether the last parts of the path are `name`. */
bool git_is_named(const char *path, const char *name);
/* Whether a .. follows a name. Where a/../b leads is up to whoever can make `a` a link. */
bool git_path_turns_back(const char *path);

/* Reads a regular file into a new buffer. Returns its length, -ENOENT if there is nothing, or another negative errno.
 */
ssize_t git_read_file(const char *folder, const char *name, char **out);

/* Reads a file that holds one path: a .git, a commondir or a gitdir. Returns 0, -ENOENT if git finds none, or -EINVAL.
 */
int git_read_pointer(const char *folder, const char *name, char out[PATH_MAX]);

/* The last value of a key in one file, whose includes are not followed. */
bool git_read_value(const char *folder, const char *name, const char *key, char out[PATH_MAX]);

/* The .git of the working tree that a linked worktree's or a submodule's git folder names, as a path from that folder.
 */
bool git_read_way_back(const char *folder, char out[PATH_MAX]);
