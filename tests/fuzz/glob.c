/* Patterns for paths, against a matcher that simply tries everything. An input is a pattern, a newline and a path. */
#include "policy/files/glob.h"
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <limits.h>

enum {
	TEXT_MAX = 600,
	WORDS_MAX = TEXT_MAX,
	STEPS_MAX = 20000, /* the naive matcher takes exponential time, so it gives up after these */
};

struct words {
	const char *at[WORDS_MAX + 1]; /* ends with NULL */
	size_t count;
};

static long steps_left;

/* `set` follows a [. Returns what follows its ], or NULL if there is none. */
static const char *match_set(const char *set, unsigned char byte, bool *matches)
{
	bool is_negated = *set == '!' || *set == '^', found = false;
	const unsigned char *first = (const unsigned char *)set + is_negated, *at = first;
	while (*at && (at == first || *at != ']')) {
		bool is_range = at[1] == '-' && at[2] && at[2] != ']';
		found |= byte >= at[0] && byte <= at[is_range ? 2 : 0];
		at += is_range ? 3 : 1;
	}
	*matches = found != is_negated;
	return *at ? (const char *)at + 1 : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes a byte of the pattern or the name, which have TEXT_MAX together
static bool name_matches(const char *pattern, const char *name)
{
	if (--steps_left < 0 || !*pattern)
		return !*name;
	if (*pattern == '*')
		return name_matches(pattern + 1, name) || (*name && name_matches(pattern, name + 1));
	bool matches = *pattern == '?' || *pattern == *name;
	const char *rest = *pattern == '[' ? match_set(pattern + 1, (unsigned char)*name, &matches) : pattern + 1;
	return *name && matches && rest && name_matches(rest, name + 1);
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes a part or a name, of which there are at most WORDS_MAX
static bool covers(const char *const *parts, const char *const *names)
{
	if (--steps_left < 0 || !*parts)
		return true;
	if (strcmp(*parts, "**") == 0)
		return covers(parts + 1, names) || (*names && covers(parts, names + 1));
	return *names && (strcmp(*parts, *names) == 0 || name_matches(*parts, *names)) && covers(parts + 1, names + 1);
}

/* POSIX leaves open what a [ without its ] means, and the naive matcher knows no classes such as [:alpha:]. */
static bool is_beyond_the_model(const char *part)
{
	for (const char *set = part; (set = strchr(set, '['));)
		if (!(set = match_set(set + 1, 0, &(bool){ false })))
			return true;
	return strstr(part, "[:") || strstr(part, "[.") || strstr(part, "[=");
}

static void split(char *text, bool is_pattern, struct words *out)
{
	char *position;
	for (char *word = strtok_r(text, "/", &position); word; word = strtok_r(NULL, "/", &position)) {
		if (is_pattern && strlen(word) > 2 && strncmp(word, "**", 2) == 0)
			out->at[out->count++] = "**";
		if (!is_pattern || strcmp(word, ".") != 0)
			out->at[out->count++] = word;
	}
}

/* The walk through a tree goes by steps, and turns back where the state is empty. */
static bool covers_by_steps(const struct glob *glob, const struct words *names)
{
	glob_state state = glob_start(glob);
	for (size_t i = 0; state && !glob_is_match(glob, state) && i < names->count; i++) {
		glob_state narrower = glob_step(glob, state, names->at[i], false);
		state = glob_step(glob, state, names->at[i], true);
		REQUIRE(!(narrower & ~state) && state >> glob->count <= 1);
	}
	return glob_is_match(glob, state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char pattern[TEXT_MAX], *path;
	if (!bytes_copy((struct bytes){ data, size }, pattern, sizeof(pattern)) || !(path = strchr(pattern, '\n')))
		return 0;
	*path++ = '\0';
	AUTO_FREE struct glob *glob = NULL;
	int result = glob_compile(pattern, &glob);
	bool is_covered = result == 0 && glob_covers(glob, path);

	struct words parts = { 0 }, names = { 0 };
	split(pattern, true, &parts);
	split(path, false, &names);
	bool is_valid = parts.count <= GLOB_PARTS_MAX, is_comparable = true;
	for (size_t i = 0; i < parts.count; i++) {
		is_valid &= strcmp(parts.at[i], "..") != 0;
		is_comparable &= !is_beyond_the_model(parts.at[i]);
	}
	REQUIRE(result == (is_valid ? 0 : -EINVAL));
	for (size_t i = 0; i < names.count; i++)
		if (strlen(names.at[i]) > NAME_MAX)
			return 0;
	if (!is_valid)
		return 0;
	REQUIRE(covers_by_steps(glob, &names) == is_covered);
	steps_left = STEPS_MAX;
	REQUIRE(!is_comparable || covers(parts.at, names.at) == is_covered || steps_left < 0);
	return 0;
}
