/*
 * The file rules as they apply to this disk, and the one verdict on a path. The mounts, the gate's denials and `jaild
 * check` all follow from it.
 *
 * A plan has a node for each real path at which a rule starts. A path is judged by the nodes on the way to it, from the
 * root down, so that the more specific wins. Only a denial of writes is never undone further down.
 */
#pragma once

#include "common/event.h"
#include "policy/files/rules.h"

#include <sys/types.h>

#define SHARED_MEMORY "/dev/shm" /* the jail has its own */

enum {
	FILE_NODES_MAX = 100000
};

enum node_mark {
	MARK_PROTECTED = 1 << 0,    /* what is here would later run outside the jail */
	MARK_LIFTED = 1 << 1,       /* the user asked for this very path to be writable */
	MARK_SYSTEM = 1 << 2,       /* writable whatever is denied above */
	MARK_DENIED_LINK = 1 << 3,  /* a link on the way to a denied path, which must stay as it is */
	MARK_ALLOWED_LINK = 1 << 4, /* a link on the way to an allowed path, which must stay visible */
	MARK_PRIVATE = 1 << 5,      /* the jail has a folder of its own here */
	MARK_NO_NAMES = 1 << 6,     /* in this hidden folder, all but the exceptions reads as missing */
	MARK_UNMOUNTED = 1 << 7,    /* only the gate guards it, so it can be removed */
	MARK_GIT_FOLDER = 1 << 8,   /* no link may be made in it */
	/* With MARK_PROTECTED: what git may still do there. */
	MARK_GIT_CONFIG = 1 << 9,    /* replace it, if git/change.h finds that harmless */
	MARK_GIT_TODO = 1 << 10,     /* likewise, for the list of a rebase or the like */
	MARK_GIT_LOCK = 1 << 11,     /* make it, as the draft of one of those two, whose name it has with ".lock" */
	MARK_GIT_TEMPLATE = 1 << 12, /* make it as a folder, and files in it that end in ".sample" */
};

/* Tells whether the jail made the entry at a real path. It knows only of names that protected_is_notable() accepts. */
struct jail_made {
	bool (*has)(void *owner, const char *path); /* NULL before the jail runs */
	void *owner;
};

struct file_node {
	char *path;
	mode_t type; /* S_IFDIR and so on, at the start; 0 if it was missing */
	unsigned marks;
	const struct file_rule *rules[FILE_LISTS];
	unsigned hides, shows; /* the layers of those rules, and of the ones that were merged away */
	size_t distance_up; /* once sealed: how many places before it the nearest node above it is, or 0 if none is */
};

/* A pattern that denies writes also holds for names that are made later. */
struct file_pattern {
	SLIST_ENTRY(file_pattern) link;
	const struct file_rule *rule;
	char folder[]; /* the real path to which it is relative */
};

/* Starts zeroed. */
struct file_plan {
	struct file_node *nodes;
	size_t count; /* those that are sealed, in the order of path_compare() */
	size_t added, room;
	SLIST_HEAD(, file_pattern) patterns;
	bool learning;      /* let through the writes that only lack a rule */
	const char *tmpdir; /* see temporary.h */
	bool hides_ssh_keys;
	int error; /* of an addition: ENOMEM, or E2BIG beyond FILE_NODES_MAX */
};

enum file_access {
	ACCESS_HIDDEN,
	ACCESS_READ_ONLY,
	ACCESS_WRITABLE,
};

/* It points into the plan. */
struct file_verdict {
	enum file_access access;
	enum reason reason; /* for writing: REASON_RULE, _HIDDEN, _PROTECTED, _HOLDS_DENIED, _NO_RULE or _LEARNED */
	const struct file_rule *rule, *read_rule; /* those that decided, or NULL */
	const struct file_node *node;             /* where the rule or the protection starts, or NULL */
};

/*
 * Copies the path, which is real and so shorter than PATH_MAX. A node counts from the next file_plan_seal(), which
 * merges those that have the same path.
 */
void file_plan_add(struct file_plan *plan, const struct file_node *node);
void file_plan_add_pattern(struct file_plan *plan, const char *folder, const struct file_rule *rule);
void file_plan_seal(struct file_plan *plan);
void file_plan_free(struct file_plan *plan);

/* Adds the node with a new rule of jaild's own for its path. Returns that rule, or NULL if memory ran out. */
const struct file_rule *file_plan_add_own(struct file_plan *plan, struct file_rules *rules, enum file_list list,
                                          enum file_origin origin, struct file_node node);

/* Each of these takes a real path: see real_path.h. */
struct file_verdict file_plan_judge(const struct file_plan *plan, const char *path);
const struct file_node *file_plan_find(const struct file_plan *plan, const char *path);

/* Whether a rule other than the system's allows writing there, whatever else denies it. */
bool file_plan_grants_writing(const struct file_plan *plan, const char *path);

/* What decided about writing, for a denial's line and the log; "" if it was no rule. */
const char *file_verdict_rule_text(const struct file_verdict *verdict);

/* Steps through the nodes strictly below a folder. Start with NULL. */
const struct file_node *file_plan_next_below(const struct file_plan *plan, const char *folder,
                                             const struct file_node *previous);

/* Whether the node must stay where it is and as it is. So must every folder above it. */
bool file_plan_guards(const struct file_plan *plan, const struct file_node *node);
