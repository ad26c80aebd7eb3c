/* --learn with file rules: the sections that say which rules were given, and which paths the run also wrote. */
#pragma once

#include "policy/files/rules.h"

#include <jansson.h>

enum {
	LEARNED_PATHS_MAX = 100000
};

struct learn_paths {
	const struct file_rules *given; /* NULL unless files are confined */
	void *seen;                     /* a search tree of `paths` */
	char **paths;
	size_t count;
};

/* Returns false if no rule can be written for it, or it is a name that only the user may allow. */
bool learn_paths_add(struct learn_paths *learn, const char *path);

/* Adds the sections filesystem and credentials. Returns false if memory ran out, or a given rule is not UTF-8. */
bool learn_paths_put(struct learn_paths *learn, json_t *root);

/* Whether a section of an old file holds only what a new one can. If not, replacing the file would lose something. */
bool learn_paths_can_replace(const struct file_rules *given, const char *key, json_t *section);
