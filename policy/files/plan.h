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
	FILE_PATHS_MAX = 50000, /* that exist. Each may take a mount, and fs.mount-max is 100,000 with the host's own */
	FILE_NODES_MAX =
	        1000000, /* with those that are missing, and twins that are not yet merged. Also for findings */
};

enum node_mark {
	MARK_PROTECTED = 1 << 0,    /* what is here would later run outside the jail */
	MARK_LIFTED = 1 << 1,       /* the user asked for this very path to be writable */
	MARK_SYSTEM = 1 << 2,       /* writable whatever is denied above */
	MARK_DENIED_LINK = 1 << 3,  /* a link on the way to a denied path, which must stay as it is */
	MARK_ALLOWED_LINK = 1 << 4, /* a link on the way to an allowed path, which must stay visible */
	MARK_PRIVATE = 1 << 5,      /* the jail has a folder of its own here: /dev/shm, or see private_folders.h */
	MARK_NO_NAMES = 1 << 6,     /* in this hidden folder, all but the exceptions reads as missing */
	MARK_UNMOUNTED = 1 << 7,    /* only the gate guards it, so it can be removed */
	MARK_GIT_FOLDER = 1 << 8,   /* no link may be made in it */
	/* With MARK_PROTECTED: what git may still do there. */
	MARK_GIT_CONFIG = 1 << 9,     /* replace it, if git/change.h finds that harmless */
	MARK_GIT_TODO = 1 << 10,      /* likewise, for the list of a rebase or the like */
	MARK_GIT_LOCK = 1 << 11,      /* make it, as the draft of one of those two, whose name it has with ".lock" */
	MARK_GIT_TEMPLATE = 1 << 12,  /* make it as a folder, and files in it that end in ".sample" */
	MARK_GIT_OPTIONS = 1 << 13,   /* write it in place, if git/change.h finds the result harmless */
	MARK_ROOT = 1 << 14,          /* see roots.h */
	MARK_CLAUDE_FOLDER = 1 << 15, /* its entries are protected, but for those of claude_folder.h */
};

/* These weaken a denial, so a node keeps one only if each of the denials that were merged into it has it. */
#define EXCEPTION_MARKS                                                                                                \
	(MARK_UNMOUNTED | MARK_GIT_CONFIG | MARK_GIT_TODO | MARK_GIT_LOCK | MARK_GIT_TEMPLATE | MARK_GIT_OPTIONS)

/* Tells whether the jail made the entry at a real path. It knows only of names that protected_is_notable() accepts. */
struct jail_made {
	bool (*has)(void *owner, const char *path); /* NULL before the jail runs */
	void *owner;
};

bool jail_has_made(const struct jail_made *made, const char *folder, const char *name);

struct file_node {
	char *path;
	mode_t type; /* S_IFDIR and so on, when the plan was made; 0 if it was missing */
	unsigned marks;
	const struct file_rule *rules[FILE_LISTS];
	unsigned hides, shows; /* the layers of those rules, and of the ones that were merged away */
	bool is_masked; /* once sealed: it is hidden, but the jail reads the text of its rule, even in a hidden folder
	                 */
	size_t distance_up; /* once sealed: how many places before it the nearest node above it is, or 0 if none is */
};

/* Of any list. One that denies writes also holds for names that are made later. */
struct file_pattern {
	SLIST_ENTRY(file_pattern) link;
	const struct file_rule *rule;
	size_t matches, links; /* that the walk has found. The links are matches that an allow rule leaves out */
	char folder[];         /* the real path to which it is relative */
};

enum finding_kind {
	FOUND_MATCH,
	FOUND_REPOSITORY, /* a .git, or a HEAD that may be a bare repository's */
	FOUND_NAME,       /* another notable name, in the first levels of a search */
	FOUND_CLOSED,     /* a folder that could not be searched */
	FOUND_PROTECTED,  /* what such a name has come to */
	FOUND_SETTINGS,   /* a settings file that this run has read */
};

/* A path as it was found, which may lead through links. Nodes are made from it, also by later plans. */
struct file_finding {
	char *path;
	const struct file_rule *rule; /* of a match */
	size_t start_length;          /* of the folder of that rule's pattern */
	enum finding_kind kind;
	mode_t type; /* of a match whose path is real; otherwise 0 */
};

/* Starts zeroed. */
struct file_plan {
	struct file_node *nodes;
	size_t count; /* those that are sealed, in the order of path_compare() */
	size_t added, room;
	SLIST_HEAD(, file_pattern) patterns;
	struct file_pattern *last_pattern;
	struct file_finding *findings;
	size_t finding_count, finding_room;
	struct folder_memory *memory;            /* shared with the plans before and after; or NULL */
	bool learning;                           /* let through the writes that only lack a rule */
	const char *home;                        /* of the command's user, or NULL */
	const char *tmpdir;                      /* see temporary.h */
	struct private_folders *private_folders; /* see private_folders.h. Only a jail's first plan has them */
	bool hides_ssh_keys;
	int error; /* of an addition: ENOMEM, or beyond the limits E2BIG for paths and ENOBUFS for nodes */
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
/* For a part of another plan's node, whose `hides` and `shows` are taken over. */
void file_plan_add_as_it_is(struct file_plan *plan, const struct file_node *node);
void file_plan_add_finding(struct file_plan *plan, const struct file_finding *finding);
void file_plan_add_pattern(struct file_plan *plan, const char *folder, const struct file_rule *rule);
void file_plan_seal(struct file_plan *plan);
/* Fails if an addition has. */
int file_plan_check(const struct file_plan *plan, struct fault *fault);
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
