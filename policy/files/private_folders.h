/*
 * The folders that a jail has in place of the host's: its caches (caches.h), its XDG_RUNTIME_DIR (temporary.h), and
 * those of an agent that is jailed whole. gate/files/private_mounts.h makes them.
 *
 * Each is a node of the plan with MARK_PRIVATE and a rule of the system's. So it is writable as TMPDIR is: no name in
 * it is protected, and every denial still holds. A rule that allows writing a path in it means the host's path.
 */
#pragma once

#include "policy/files/plan.h"

enum {
	PRIVATE_FOLDERS_MAX = 64, /* further caches stay read-only */
	PRIVATE_VARIABLES_MAX = 64,
};

enum private_kind {
	PRIVATE_OVERLAY, /* shows the host's folder, and keeps the jail's changes apart */
	PRIVATE_PLAIN,   /* shows nothing of the host's */
	PRIVATE_RUNTIME, /* lies in memory, and has a link to each of the host's sockets */
};

struct private_folder {
	const char *path; /* real */
	enum private_kind kind;
	const char *not_cached; /* where no overlay can be had: a pattern for the host's entries that stay, or NULL */
};

/* Starts zeroed, but for the first three. */
struct private_folders {
	uid_t uid; /* of the command */
	gid_t gid;
	bool needs_storage;  /* even without private caches */
	char *storage;       /* the folder in which the jail's changes are kept, or NULL */
	char *hosts_runtime; /* the real path of the caller's XDG_RUNTIME_DIR, if the jail has another */
	struct private_folder items[PRIVATE_FOLDERS_MAX];
	size_t count;
	struct private_variable {
		char *name, *value;
		bool is_appended; /* to the caller's value, as a further option */
	} variables[PRIVATE_VARIABLES_MAX];
	size_t variable_count;
	char *linked_stores[PRIVATE_FOLDERS_MAX]; /* real paths of the host's: see gate/files/linked_files.h */
	size_t linked_store_count;
};

/* These add to plan->private_folders, and tell of a failure in plan->error. The first seals the plan. */
void private_folders_add(struct file_plan *plan, struct file_rules *rules, const struct private_folder *folder);
void private_folders_set_variable(struct file_plan *plan, const char *name, const char *value, bool is_appended);
void private_folders_add_linked_store(struct file_plan *plan, const char *path);

void private_folders_free(struct private_folders *folders);

/* The node of the private folder, or of the jail's /dev/shm, to which a real path belongs. NULL if it is the host's. */
const struct file_node *private_folders_find_holder(const struct file_plan *plan, const char *path);

/* Whether the node is a cache's, and a rule that was added to the running jail makes the host's writable. */
bool private_folders_gives_way(const struct file_node *node, const struct file_rules *rules);
