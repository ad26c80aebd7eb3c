/*
 * Patterns for paths. Within a name, *, ? and [] mean what they do in the shell, and also match a leading dot. A part
 * that is just ** matches any number of names.
 *
 * A pattern is matched a name at a time, keeping the set of its parts that could come next. So no input makes it
 * backtrack, and a walk through a tree can tell at each folder whether anything below could match.
 *
 * A walk tries every pattern on every name, so most must fail at once. The sketch of a text has one of 64 bits set for
 * each pair of neighbouring bytes, with a slash before and after it. A name can only match a part if its sketch has all
 * the bits of the pairs that the part spells out.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	GLOB_PARTS_MAX = 62
};

/* Bit N is set if part N could come next. With none set, nothing further on can match. */
typedef uint64_t glob_state;
typedef uint64_t glob_sketch;

struct glob {
	const char *parts[GLOB_PARTS_MAX];
	glob_sketch sketches[GLOB_PARTS_MAX], whole_sketch;
	glob_state stars; /* the parts that are ** */
	uint64_t hash;
	size_t count;
	char text[];
};

bool glob_has_wildcard(const char *text);

/* `pattern` is relative. Returns 0, -ENOMEM, or -EINVAL for a part that is "..", or too many. Release with free(). */
int glob_compile(const char *pattern, struct glob **out);

glob_state glob_start(const struct glob *glob);
/* Unless `through_stars`, a ** may not take this name. */
glob_state glob_step(const struct glob *glob, glob_state state, const char *name, bool through_stars);

static inline bool glob_is_match(const struct glob *glob, glob_state state)
{
	return state >> glob->count & 1;
}

/* Of a name, or of a path. */
glob_sketch glob_sketch_of(const char *text);
/* As glob_step(), for a caller that has the name's sketch. */
glob_state glob_step_sketched(const struct glob *glob, glob_state state, const char *name, glob_sketch sketch,
                              bool through_stars);

/* False if no part but a ** can take a name with that sketch. The state is no match. */
static inline bool glob_may_take(const struct glob *glob, glob_state state, glob_sketch sketch)
{
	for (state &= ~glob->stars; state; state &= state - 1)
		if (!(glob->sketches[__builtin_ctzll(state)] & ~sketch))
			return true;
	return false;
}

/* False if glob_covers() is, for the path with that sketch and for each that it ends with. */
static inline bool glob_may_cover(const struct glob *glob, glob_sketch sketch)
{
	return !(glob->whole_sketch & ~sketch);
}

/* Equal for equal patterns in equal states. */
uint64_t glob_hash(const struct glob *glob, glob_state state);

/* Whether the relative path, or a folder above it, matches. */
bool glob_covers(const struct glob *glob, const char *path);
