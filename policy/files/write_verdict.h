/*
 * The verdict on one thing that a call would do to one path. It goes further than the verdict on the path: removing an
 * entry also changes its folder, and putting something in place of a folder changes all that would lie below.
 */
#pragma once

#include "policy/files/plan.h"

#include <limits.h>

enum write_intent {
	INTENT_CONTENTS,   /* of a file that must exist */
	INTENT_ATTRIBUTES, /* mode, owner, times */
	INTENT_WRITE_OR_CREATE,
	INTENT_OPEN_OR_CREATE,  /* only to read it */
	INTENT_CREATE,          /* a regular file that must not exist */
	INTENT_CREATE_NAMELESS, /* in the folder that the path names */
	INTENT_MAKE_FOLDER,
	INTENT_MAKE_LINK,  /* a symbolic one */
	INTENT_MAKE_OTHER, /* a FIFO, a socket, or the new name of something */
	INTENT_REMOVE,
	INTENT_MOVE, /* away, with all that is in it */
	INTENT_REPLACE,
	INTENT_LINK_TO,
};

struct write_attempt {
	enum write_intent intent;
	const char *path; /* real */
	bool exists;
	const char *link_text; /* for INTENT_MAKE_LINK */
};

/* Whether the attempt adds or removes an entry of the path's folder. */
bool write_changes_folder(const struct write_attempt *attempt);
/* Whether it fails, wherever it is made, because the path is missing or is not: -ENOENT, -EEXIST or 0. */
int write_precondition(const struct write_attempt *attempt);

/* The nearest node above it with MARK_GIT_FOLDER. NULL if there is none, or a flag has lifted that. */
const struct file_node *write_git_folder_of(const struct file_plan *plan, const char *path);

struct file_verdict write_verdict_reach(const struct file_plan *plan, const struct write_attempt *attempt);

/* The path that --allow-write would need for the attempt, or "" if none would do. `home` may be NULL. */
const char *write_verdict_to_allow(const struct file_verdict *verdict, const struct write_attempt *attempt,
                                   const char *home, char out[PATH_MAX]);
