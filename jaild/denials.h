/* Which denials are worth a line: one for each destination, up to a cap. */
#pragma once

#include "common/wire.h"
#include "jaild/say.h"

enum {
	DENIAL_LINES_MAX = 20,
	DENIALS_REMEMBERED = 4096, /* destinations; beyond them the closing count says "at least" */
};

struct denials {
	void *seen; /* a search tree of destinations */
	size_t distinct;
	bool overflowed;
};

/* The line for this denial, or NULL if it has had one or comes after the cap. */
const char *denials_line(struct denials *denials, const struct message *event, char out[SAY_LINE_MAX]);

/* The closing count, or NULL if every destination had its line. */
const char *denials_rest(const struct denials *denials, char out[SAY_LINE_MAX]);
