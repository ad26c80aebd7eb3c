/* One reading of one settings file: what the readers of its values share, and the checks of trust that they make. */
#pragma once

#include "policy/files/rules.h"
#include "policy/settings.h"
#include "policy/settings/place.h"

/* A file is read a part at a time, since its paths mean something only once all flags and files are known. */
enum part {
	PART_NETWORK = 1 << 0,
	PART_FILES = 1 << 1,            /* only if files are confined */
	PART_AGENT = 1 << 2,            /* after that, and only under `jaild agent` */
	PART_MASKED_VARIABLES = 1 << 3, /* only if files are not confined */
};

struct reader {
	struct settings *settings;
	const struct settings_file *file;
	enum part part;
	struct fault *fault;

	/* Where the walk is. */
	json_t *holder; /* of the sections: the file's top level, as in sandbox-runtime, or Claude Code's "sandbox" */
	char key[256];  /* with those above it, as in "sandbox.network.deniedDomains" */
	json_t *entry;  /* of a list */
	bool is_fault_placed;
	bool lists_all_hosts;       /* the file sets allowManagedDomainsOnly */
	struct ruleset whole_hosts; /* see requests.h */

	/* For the parts after PART_NETWORK. */
	struct file_rules *rules;
	struct settings_place place;
};

/* Takes the value of a key or, if that is a list, one entry. */
typedef int value_reader(struct reader *reader, json_t *value);

/* The value at a path such as "sandbox.network.default", or NULL. */
json_t *reader_value_at(json_t *object, const char *path);

void reader_warn(const struct reader *reader, const char *format, ...) PRINTF(2);

/*
 * Every grant passes one of these, which warn when they return false. A project's file needs the user's yes to the
 * request, unless the rule is one of those that trust.h lets any project have. It is then marked as unasked.
 */
bool reader_may_grant(const struct reader *reader, const char *format, ...) PRINTF(2);
bool reader_may_allow(const struct reader *reader, struct rule *rule, const char *spelling);

/* The same as the first, but with no warning and no note of the request. */
bool reader_has_grant(const struct reader *reader, const char *request);

/* Whether the entries of permissions.allow count: managed settings can keep those to themselves. */
bool reader_takes_permissions(const struct reader *reader);

/*
 * For such an entry that jaild cannot read, whose fault is set. Claude Code writes these itself, for its own tools, and
 * its rules are not all jaild's. So it is left out with a warning, unless the file was named to jaild and it is a slip.
 */
int reader_pass_over_grant(const struct reader *reader, const char *entry);

/* Notes a value by which Claude Code would act outside the jail. The agent does not start without a yes to it. */
int reader_note_outside(const struct reader *reader, const char *name, json_t *value);

/* For an object that is an entry of a list. A misspelt key would take its meaning with it. */
int reader_check_members(const struct reader *reader, json_t *object, const char *const *known, size_t count);

/* Both fail. */
int reader_refuse_key(const struct reader *reader, const char *name, const char *nearest);
int reader_refuse_non_object(const struct reader *reader);

/* Calls `read` for a value that is one entry, or for each entry of one that is a list. */
int reader_each(struct reader *reader, json_t *value, value_reader *read);
