/* The keys that git may store from inside the jail, and with which values. They run nothing and redirect nothing. */
#pragma once

#include "policy/files/git/config.h"
#include "policy/files/plan.h"

struct git_entries {
	struct git_entry *at;
	size_t count;
};

/* A config that is about to be replaced. */
struct git_edit {
	const struct file_plan *plan;
	const char *path, *folder; /* both real */
	struct git_entries before, after;
};

/* For a key whose values change: each old one is dropped, and each new one is stored. */
bool git_key_may_drop(const struct git_edit *edit, const struct git_entry *entry);
bool git_key_may_store(const struct git_edit *edit, const struct git_entry *entry);

/* Whether the entry runs nothing in a repository of the jail's own, which may lead where it likes. */
bool git_key_runs_nothing(const struct git_entry *entry);

bool git_values_equal(const struct git_entry *a, const struct git_entry *b);
