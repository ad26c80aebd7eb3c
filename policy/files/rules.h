/*
 * File rules as they were given: four lists of paths and patterns, made absolute. Nothing here looks at the disk.
 * survey.h finds what they mean on it.
 */
#pragma once

#include "common/fault.h"
#include "policy/files/glob.h"
#include "policy/settings_file.h"
#include "policy/warnings.h"

#include <limits.h>
#include <sys/queue.h>

enum file_list {
	ALLOW_WRITE,
	DENY_WRITE,
	DENY_READ,
	ALLOW_READ,
	FILE_LISTS,
};

enum file_origin {
	FROM_FLAG, /* only a flag can lift the protection of a name */
	FROM_SETTINGS,
	FROM_DEFAULT, /* such as the working folder */
	FROM_PRESET,  /* the stores of keys (key_stores.h), and what jaild guards of an agent's */
	FROM_SYSTEM,  /* what any program needs, such as /dev/null. No rule for a folder above takes it away */
};

/*
 * Whose a rule that hides or shows is. A path is hidden while any layer hides it. An exception in LAYER_GIVEN undoes
 * every layer but the last two. One in another layer undoes only that layer, and so never shows what someone else
 * hides.
 */
enum file_layer {
	LAYER_GIVEN,
	LAYER_PROJECT,      /* a project's settings that are not trusted */
	LAYER_KEYS,         /* the stores of keys */
	LAYER_OUTSIDE_WORK, /* blockReadsOutsideWorkingDirectories */
	LAYER_FIRM,         /* filesystem.deny and ask, within which being writable does not make a path visible */
	LAYER_MASKED,       /* files that the settings mask, or would: see settings/credentials.h */
	LAYER_STATE,        /* jaild's own state, which nothing shows */
	LAYERS,
};

#define LAYER_BIT(layer) (1U << (layer))

enum {
	FILE_RULES_MAX = 10000,
	HIDDEN_VARIABLES_MAX = 1024,
	SEARCH_DEPTH_DEFAULT = 3,
	SEARCH_DEPTH_MAX = 10,
};

struct file_rule {
	STAILQ_ENTRY(file_rule) link;
	enum file_list list;
	enum file_origin origin;
	enum file_layer layer;
	bool only_protects; /* a denial of writes that a flag for the very path lifts */
	bool is_added;      /* to a jail that ran, or saved from one: see change.h */
	bool is_forgotten;
	bool is_relative; /* as its file spells it */
	const struct settings_file
	        *file;      /* that gave it, or NULL. Only under `jaild agent` does it outlast the options */
	struct glob *glob;  /* NULL for a plain path */
	char *stand_in;     /* for a hidden file: the text that the jail reads in its place, or NULL */
	bool asks_to_write; /* it stands for an entry that allows writing: see settings/path_rules.h */
	size_t fixed;       /* for a pattern: the length of the folder in `text` to which it is relative */
	char text[];
};

/* Where paths start. All are real paths. */
struct file_places {
	const char *work;
	const char *home;         /* NULL if there is none */
	const char *claude_home;  /* ~/.claude, unless CLAUDE_CONFIG_DIR names another; NULL if there is none */
	const char *account_home; /* in /etc/passwd; NULL unless it is another than `home` */
};

struct secrets;

struct file_rules {
	struct file_places places;
	struct warnings *warnings;
	STAILQ_HEAD(, file_rule) all, forgotten; /* the latter are kept, since plans point to them */
	size_t count;                            /* of both */

	bool lists_every_writable; /* as a file of sandbox-runtime's does: the working folder needs a rule too */
	bool protects_no_names, may_write_git_config, shows_keys;
	bool protects_claude_home; /* even if an entry of the settings names it or a folder in it */
	unsigned search_depth;     /* for protected names below a writable folder; 0 for the default */
	char *hidden_variables[HIDDEN_VARIABLES_MAX];
	size_t hidden_variable_count;
	json_t *masked_variables;         /* their entries in the settings; NULL if there are none */
	const struct secrets *secrets;    /* for which the jail's copies of files have stand-ins; or NULL */
	const struct file_rules *running; /* of the jail to which these will be added; or NULL */
	const char *caches_storage;       /* see caches.h. NULL without private caches */
};

/* The names of the flags, without their dashes, and the keys of the settings. */
extern const char *const file_list_flags[FILE_LISTS], *const file_list_keys[FILE_LISTS];

void file_rules_init(struct file_rules *rules, const struct file_places *places, struct warnings *warnings);
void file_rules_free(struct file_rules *rules);

/* What a text means depends on where it was written. */
struct file_spelling {
	enum file_list list;
	enum file_origin origin;
	const char *base; /* of a relative path */
	bool is_literal;  /* it has no wildcards, whatever it looks like */
	enum file_layer layer;
	bool has_escapes; /* its backslashes have been dealt with, and need no warning */
};

int file_rules_add(struct file_rules *rules, struct file_spelling spelling, const char *text, struct fault *fault);

/* The same in two steps, for a caller that looks at the rule first, and may free it instead. NULL on failure. */
struct file_rule *file_rules_parse(struct file_rules *rules, struct file_spelling spelling, const char *text,
                                   struct fault *fault);
void file_rules_append(struct file_rules *rules, struct file_rule *rule);
void file_rule_free(struct file_rule *rule);

/*
 * A rule that another process has parsed, for a jail that runs. Of `like`, the list, origin, layer, `only_protects` and
 * `fixed` count. NULL if they and the text make no such rule, or if memory ran out.
 */
struct file_rule *file_rule_rebuild(const struct file_rule *like, const char *text);

/* Takes back each of the user's rules that has this list and text. */
void file_rules_forget(struct file_rules *rules, enum file_list list, const char *text);

/* A plain rule's path, or the folder before a pattern's first wildcard. Returns `out`. */
char *file_rule_start(const struct file_rule *rule, char out[PATH_MAX]);

/* By its text alone, whatever links there are. */
bool file_rule_covers(const struct file_rule *rule, const char *path);

/* For an absolute path that jaild itself has chosen. NULL if memory ran out. */
struct file_rule *file_rules_add_own(struct file_rules *rules, enum file_list list, enum file_origin origin,
                                     const char *path);

/* Protects a path, absolute or relative to the working folder, as protected.h does its names. */
int file_rules_protect(struct file_rules *rules, const char *path, struct fault *fault);

int file_rules_hide_variable(struct file_rules *rules, const char *name, struct fault *fault);
bool file_rules_is_hidden(const struct file_rules *rules, const char *variable);
bool file_rules_is_masked(const struct file_rules *rules, const char *variable);

static inline bool file_list_allows(enum file_list list)
{
	return list == ALLOW_WRITE || list == ALLOW_READ;
}

static inline const char *file_list_access(enum file_list list)
{
	return list == ALLOW_WRITE || list == DENY_WRITE ? "write" : "read";
}

/* Whether `jaild status` lists it, and `jaild forget` can take it back. */
static inline bool file_rule_is_users(const struct file_rule *rule)
{
	return rule->origin < FROM_PRESET && !rule->asks_to_write;
}
