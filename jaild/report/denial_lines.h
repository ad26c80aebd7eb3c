/*
 * Which denials are worth a line.
 *
 * A client tries each address of a name, and a retry loop goes on for ever, so one process gets one line for one
 * destination. But a jail may live for days, so that is forgotten after a few seconds, and so are the caps.
 */
#pragma once

#include "jaild/report/say.h"
#include "policy/policy.h"

enum {
	DENIAL_WINDOW_SECONDS = 5,
	DENIAL_LINES_PER_PROCESS = 20, /* in one window */
	DENIAL_LINES_MAX = 200,        /* likewise */
	DENIALS_UNTOLD_MAX = 4096,     /* destinations; beyond them the count says "at least" */
};

struct denial_lines {
	const struct policy *policy;

	struct told_denial {
		char *key;
		pid_t pid;
		double time;
	} told[DENIAL_LINES_MAX]; /* a ring of the newest */
	size_t oldest;

	void *untold; /* a search tree of the destinations that a cap has kept quiet */
	size_t untold_count;
	bool has_overflowed;
	pid_t last_untold;
};

/* The line for this denial, or NULL if it has just had one or is over a cap. `now` is in seconds, and never falls. */
const char *denial_lines_next(struct denial_lines *denials, const struct event *event, double now,
                              char out[SAY_LINE_MAX]);

/* Likewise for a refused lookup. Those count as one process, and are left out of the count below. */
const char *denial_lines_for_lookup(struct denial_lines *denials, const struct record_lookup *lookup, double now,
                                    char out[SAY_LINE_MAX]);

/* Likewise for a program that has found no ssh-agent, in a jail that hides ssh's keys. */
const char *denial_lines_for_keys(struct denial_lines *denials, const struct identity *caller, double now,
                                  char out[SAY_LINE_MAX]);

/* The count of destinations that got no line since the last call, or NULL if there are none. */
const char *denial_lines_rest(struct denial_lines *denials, char out[SAY_LINE_MAX]);

void denial_lines_free(struct denial_lines *denials);
