/*
 * Walks the disk once for all patterns, and for the search for repositories and protected names. It only adds findings
 * to the plan: expansion.h and roots.h make nodes of them.
 *
 * Each pattern and each search starts at a folder, and joins the walk if that passes there. In a folder the walk notes
 * the few entries that matter: subfolders, notable names, and names that a pattern may take. folder_memory.h keeps
 * those notes, so an unchanged folder costs the next walk one stat.
 *
 * A pattern stops at each match, since a rule covers all below it. For a deny rule it errs towards more: it follows
 * links, and takes a closed folder of the user's own for a match. For an allow rule it does neither, since the command
 * may have made the link.
 */
#pragma once

#include "common/bytes.h"
#include "policy/files/plan.h"

enum {
	WALK_NAMES_MAX = 5000000, /* that one walk may pass, whether it lists or remembers them */
};

struct walk_search {
	const char *folder; /* real */
	unsigned levels;    /* in which notable names are found, the top included */
	bool is_deep;       /* repositories are found at any depth */
};

/* Tools fill such a folder with clones, and clear it again, which mounts would prevent. No deep search enters one. */
bool walk_is_tools_folder(struct bytes name);

/* With `has_patterns`, it also matches the plan's patterns. It leaves out what the plan's sealed nodes make needless.
 */
int walk_disk(struct file_plan *plan, bool has_patterns, const struct walk_search *searches, size_t count,
              struct fault *fault);
