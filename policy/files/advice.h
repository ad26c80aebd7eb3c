/*
 * Which path to allow, so that a denied write works the next time. The denial line and --learn both use it.
 *
 * The path itself is the least that would do. But tools write a file under a random name and rename it, which takes the
 * folder; and they spread over their caches, which is best answered with one rule for the cache.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* `home` is real, or NULL. `needs_folder`: the call removes or renames the path, or its name is a passing one. */
const char *advice_for_write(const char *home, const char *path, bool needs_folder, char out[PATH_MAX]);

bool advice_is_cache(const char *home, const char *path);

/* Whether a runtime tries this write by itself, and does as well without it. Refusing it is then no denial. */
bool advice_is_needless(const char *path);
