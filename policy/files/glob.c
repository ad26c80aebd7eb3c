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

static bool is_stars(const char *part)
{
	return strcmp(part, "**") == 0;
}

static bool add_part(struct glob *glob, const char *part)
{
	if (strcmp(part, ".") == 0)
		return true;
	if (glob->count == GLOB_PARTS_MAX || strcmp(part, "..") == 0)
		return false;
	glob->parts[glob->count++] = part;
	return true;
}

int glob_compile(const char *pattern, struct glob **out)
{
	struct glob *glob = calloc(1, sizeof(*glob) + strlen(pattern) + 1);
	if (!glob)
		return -ENOMEM;
	memcpy(glob->text, pattern, strlen(pattern) + 1);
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
	for (size_t i = 0; i < glob->count; i++)
		if (state & PART(i) && is_stars(glob->parts[i]))
			state |= PART(i + 1);
	return state;
}

glob_state glob_start(const struct glob *glob)
{
	return skip_stars(glob, PART(0));
}

glob_state glob_step(const struct glob *glob, glob_state state, const char *name, bool through_stars)
{
	glob_state next = 0;
	for (size_t i = 0; i < glob->count; i++) {
		if (!(state & PART(i)))
			continue;
		if (is_stars(glob->parts[i]))
			next |= through_stars ? PART(i) : 0;
		else if (strcmp(glob->parts[i], name) == 0 || fnmatch(glob->parts[i], name, FNM_NOESCAPE) == 0)
			next |= PART(i + 1);
	}
	return skip_stars(glob, next);
}

bool glob_is_match(const struct glob *glob, glob_state state)
{
	return state & PART(glob->count);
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
