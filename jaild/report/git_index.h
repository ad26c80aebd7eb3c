/* Reads the names in git's index, of version 2, 3 or 4: see gitformat-index(5). The jail can write all of it. */
#pragma once

#include "common/bytes.h"

#include <limits.h>

struct git_index {
	struct bytes rest;
	size_t hash_size;
	uint32_t left;
	uint8_t version;
	char name[PATH_MAX]; /* of the last entry, as it is stored: it may have any parts */
	bool is_compared;    /* git reads that file to see whether it has changed */
};

bool git_index_open(struct bytes file, struct git_index *out);

/* Returns false at the end, or at an entry that makes no sense. */
bool git_index_next(struct git_index *index);
