/* Paths as text. Unless said otherwise a path is absolute, and has no empty, "." or ".." part. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether `path` is `folder` or lies below it. */
bool path_is_within(const char *path, const char *folder);

/* Orders paths so that all which lie below a folder come right after it. */
int path_compare(const char *a, const char *b);

/* `name` may have several parts. Returns false if the result is too long. `out` may be `folder`. */
bool path_join(const char *folder, const char *name, char out[PATH_MAX]);

/* The parent of the root is the root. `out` may be `path`. Returns `out`. */
char *path_parent(const char *path, char out[PATH_MAX]);

/* What follows `folder` in a path within it, without a leading slash. For the folder itself it is "". */
const char *path_below(const char *path, const char *folder);

/* Takes the empty, "." and ".." parts out of an absolute path, as if it had no links. Returns `path`. */
char *path_simplify(char *path);
