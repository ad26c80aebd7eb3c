/*
 * Finds what a pattern matches on the disk. The walk stops at each match, since a rule covers all below it.
 *
 * For a deny rule it errs towards more: it follows links, and takes a closed folder of the user's own for a match. For
 * an allow rule it does neither, since the command may have made the link.
 */
#pragma once

#include "policy/files/plan.h"

enum {
	EXPANSION_NAMES_MAX = 5000000, /* that one pattern may look at */
};

struct expansion {
	size_t matches;
	size_t links; /* among those, which an allow rule has left out */
	bool is_too_large;
};

/* `folder` is the real path at which the rule's pattern starts. For an allow rule, the plan's deny rules are sealed. */
struct expansion expansion_add(struct file_plan *plan, const struct file_rule *rule, const char *folder);
