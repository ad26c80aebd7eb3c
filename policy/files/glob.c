#include "policy/files/glob.h"

#include "common/bytes.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define PART(index) (UINT64_C(1) << (index))

bool glob_has_wildcard(const char *text)
{
	return strpbrk(text, "*?[") != NULL;
}

static uint64_t mix(uint64_t value)
{
	value *= UINT64_C(0x9e3779b97f4a7c15);
	return value ^ value >> 32;
}

static glob_sketch sketch_pair(char first, char second)
{
	return UINT64_C(1) << (((unsigned char)first * 11U + (unsigned char)second) & 63);
}

glob_sketch glob_sketch_of(const char *text)
{
	glob_sketch sketch = 0;
	char previous = '/';
	for (; *text; previous = *text++)
		sketch |= sketch_pair(previous, *text);
	return sketch | sketch_pair(previous, '/');
}

/* All from the first [ to the last ] counts as a wildcard, which spares knowing where a set ends. */
static glob_sketch sketch_part(const char *part)
{
	glob_sketch sketch = 0;
	char previous = '/'; /* NUL after a wildcard */
	for (; *part; part++) {
		bool is_wildcard = strchr("*?[", *part);
		if (*part == '[')
			part = strrchr(part, ']') ?: part;
		if (previous && !is_wildcard)
			sketch |= sketch_pair(previous, *part);
		previous = (char)(is_wildcard ? '\0' : *part);
	}
	return previous ? sketch | sketch_pair(previous, '/') : sketch;
}

static bool add_part(struct glob *glob, const char *part)
{
	if (strcmp(part, ".") == 0)
		return true;
	if (glob->count == GLOB_PARTS_MAX || strcmp(part, "..") == 0)
		return false;
	glob->stars |= strcmp(part, "**") == 0 ? PART(glob->count) : 0;
	glob->sketches[glob->count] = sketch_part(part);
	glob->whole_sketch |= glob->sketches[glob->count];
	glob->parts[glob->count++] = part;
	return true;
}

int glob_compile(const char *pattern, struct glob **out)
{
	struct glob *glob = calloc(1, sizeof(*glob) + strlen(pattern) + 1);
	if (!glob)
		return -ENOMEM;
	memcpy(glob->text, pattern, strlen(pattern) + 1);
	for (const char *at = pattern; *at; at++)
		glob->hash = mix(glob->hash + (unsigned char)*at);
	char *position;
	for (char *part = strtok_r(glob->text, "/", &position); part; part = strtok_r(NULL, "/", &position)) {
		/* Whoever writes **.pem means any depth. */
		bool starts_with_stars = strncmp(part, "**", 2) == 0 && part[2];
		if ((starts_with_stars && !add_part(glob, "**")) || !add_part(glob, part)) {
			free(glob);
			return -EINVAL;
		}
	}
	*out = glob;
	return 0;
}

/* A ** may match no name at all. */
static glob_state skip_stars(const struct glob *glob, glob_state state)
{
	for (glob_state stars = state & glob->stars; stars; stars = stars << 1 & glob->stars)
		state |= stars << 1;
	return state;
}

glob_state glob_start(const struct glob *glob)
{
	return skip_stars(glob, PART(0));
}

glob_state glob_step_sketched(const struct glob *glob, glob_state state, const char *name, glob_sketch sketch,
                              bool through_stars)
{
	glob_state next = through_stars ? state & glob->stars : 0;
	for (state &= ~glob->stars & ~PART(glob->count); state; state &= state - 1) {
		int i = __builtin_ctzll(state);
		if (!(glob->sketches[i] & ~sketch) &&
		    (strcmp(glob->parts[i], name) == 0 || fnmatch(glob->parts[i], name, FNM_NOESCAPE) == 0))
			next |= PART(i + 1);
	}
	return skip_stars(glob, next);
}

glob_state glob_step(const struct glob *glob, glob_state state, const char *name, bool through_stars)
{
	return glob_step_sketched(glob, state, name, glob_sketch_of(name), through_stars);
}

uint64_t glob_hash(const struct glob *glob, glob_state state)
{
	return mix(glob->hash ^ mix(state));
}

bool glob_covers(const struct glob *glob, const char *path)
{
	glob_state state = glob_start(glob);
	struct bytes rest = bytes_of(path), part;
	char name[NAME_MAX + 1];
	while (state && !glob_is_match(glob, state) && bytes_word(&rest, "/", &part))
		state = bytes_copy(part, name, sizeof(name)) ? glob_step(glob, state, name, true) : 0;
	return glob_is_match(glob, state);
}
