/* Reads the syntax of git's configuration, as git does. */
#pragma once

#include "common/bytes.h"

#include <limits.h>

enum {
	GIT_KEY_MAX = PATH_MAX,
	GIT_VALUE_MAX = PATH_MAX,
};

struct git_entry {
	const char *key;   /* as `git config --list` gives it: only a subsection keeps its capitals */
	const char *value; /* NULL if the key stands alone, which means true */
	/* The value as it is written, if `value` is cut short or versions of git disagree on it. Otherwise empty. */
	struct bytes doubtful;
};

/* Start with only `rest` set. */
struct git_config {
	struct bytes rest;
	bool has_begun;
	bool is_invalid; /* git would refuse the text, or it has a NUL, a key outside any section or a vast key */
	size_t section_length;
	char key[GIT_KEY_MAX], value[GIT_VALUE_MAX];
};

/* Returns false at the end, and at the first mistake. The entry lasts until the next call. */
bool git_config_next(struct git_config *config, struct git_entry *out);

/*
 * Whether the key matches one of the patterns, which have blanks between. A pattern is a key in small letters. A * in
 * it stands for any subsection, or at the end for all the rest.
 */
bool git_key_is(const char *key, const char *patterns);
/* What lies between the first dot and the last. */
struct bytes git_key_subsection(const char *key);
