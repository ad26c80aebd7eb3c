/*
 * Patterns for paths. Within a name, *, ? and [] mean what they do in the shell, and also match a leading dot. A part
 * that is just ** matches any number of names.
 *
 * A pattern is matched a name at a time, keeping the set of its parts that could come next. So no input makes it
 * backtrack, and a walk through a tree can tell at each folder whether anything below could match.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	GLOB_PARTS_MAX = 62
};

struct glob {
	const char *parts[GLOB_PARTS_MAX];
	size_t count;
	char text[];
};

/* Bit N is set if part N could come next. With none set, nothing further on can match. */
typedef uint64_t glob_state;

bool glob_has_wildcard(const char *text);

/* `pattern` is relative. Returns 0, -ENOMEM, or -EINVAL for a part that is "..", or too many. Release with free(). */
int glob_compile(const char *pattern, struct glob **out);

glob_state glob_start(const struct glob *glob);
/* Unless `through_stars`, a ** may not take this name. */
glob_state glob_step(const struct glob *glob, glob_state state, const char *name, bool through_stars);
bool glob_is_match(const struct glob *glob, glob_state state);

/* Whether the relative path, or a folder above it, matches. */
bool glob_covers(const struct glob *glob, const char *path);
