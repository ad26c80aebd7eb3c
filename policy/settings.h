/* Everything that flags, variables and settings files can say about the network, merged. For files, see files/. */
#pragma once

#include "policy/managed_domains.h"
#include "policy/policy.h"
#include "policy/publication.h"
#include "policy/settings_file.h"
#include "policy/upstream.h"
#include "policy/warnings.h"

enum {
	SETTINGS_FILE_MAX = 4 * 1024 * 1024
};

struct settings {
	struct policy policy;
	struct upstream upstream;
	struct publications publications;
	bool names_upstream; /* a file has a parentProxy, so the caller's proxy variables do not count */
	bool confines_files; /* a file has rules for files, or credentials */
	bool has_variables;  /* a file has a path that starts with one */
	bool checks_tls_names;
	struct managed_domains managed;
	struct ruleset denied_resolved; /* those of the deny rules that come from deniedResolvedAddresses */
	struct warnings warnings;
	struct settings_files files; /* those that were loaded */
};

/* Both add to the settings, which start zeroed. After a failure they are fit only to be freed. */
int settings_load(struct settings *settings, const char *path, struct fault *fault);
int settings_parse(struct settings *settings, struct bytes json, struct fault *fault);

/* The two steps of settings_load(), for a caller that edits the document between them. The second takes it. */
json_t *settings_read(const char *path, struct fault *fault);
int settings_take(struct settings *settings, const char *path, json_t *root, struct fault *fault);

/* These take a rule as a flag or a variable has it. */
int settings_allow(struct settings *settings, struct bytes rule, struct fault *fault);
int settings_deny(struct settings *settings, struct bytes rule, struct fault *fault);
int settings_deny_quietly(struct settings *settings, struct bytes rule, struct fault *fault);
int settings_publish(struct settings *settings, struct bytes text, struct fault *fault);

/* Whether that key of the network section holds only what --learn can write. */
bool settings_key_holds_rules(const char *name);

/* Call after the last addition. It applies allowManagedDomainsOnly, and may add warnings. */
void settings_seal(struct settings *settings);
void settings_forget_files(struct settings *settings);
void settings_free(struct settings *settings);
