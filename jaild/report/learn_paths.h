/*
 * --learn with file rules: the sections that say which rules were given, and which paths the run also wrote.
 *
 * The file must load, and someone must be able to read it. So a folder takes the place of its entries once there are
 * many, and when the list is full, also of many paths further down. A folder that advice may not name never does.
 */
#pragma once

#include "common/event.h"
#include "policy/files/rules.h"

#include <jansson.h>

enum {
	LEARNED_PATHS_MAX = 1000,
	FOLDED_PATHS_MIN = 100,
	UNNAMED_PATHS_MAX = 100000,
};

struct learn_paths {
	const struct file_rules *given; /* NULL unless files are confined */
	char *paths[LEARNED_PATHS_MAX]; /* sorted by path_compare(); none lies within another */
	size_t count, bytes;
	void *unnamed; /* a search tree of the paths that were written, and for which there was no advice */
	size_t unnamed_count;
};

/* Keeps *missed, the count of attempts that the file will have no rule for. */
void learn_paths_add(struct learn_paths *learn, const struct event *event, size_t *missed);

/* Adds the sections filesystem and credentials. Returns false if a given rule is not UTF-8, or is one too many. */
bool learn_paths_put(struct learn_paths *learn, json_t *root);

/* Whether a section of an old file holds only what a new one can. If not, replacing the file would lose something. */
bool learn_paths_can_replace(const struct file_rules *given, const char *key, json_t *section);
