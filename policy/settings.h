/* Everything that flags, variables and settings files can say about the network, merged. For files, see files/. */
#pragma once

#include "policy/managed_domains.h"
#include "policy/policy.h"
#include "policy/publication.h"
#include "policy/secrets.h"
#include "policy/settings_file.h"
#include "policy/trust.h"
#include "policy/upstream.h"
#include "policy/warnings.h"

/* Starts zeroed. After a failure it is fit only to be freed. */
struct settings {
	struct policy policy;
	struct upstream upstream;
	struct publications publications;
	struct secrets secrets;
	json_t *extra_roots; /* paths of certificates that the jail is to trust too; NULL if there are none */
	bool names_upstream; /* a file has a parentProxy, so the caller's proxy variables do not count */
	bool confines_files; /* a file has a filesystem or credentials section */
	json_t *entries_with_variables; /* the files' strings whose path starts with one; NULL if there are none */
	bool checks_tls_names;
	struct managed_domains managed;
	struct ruleset denied_resolved; /* those of the deny rules that come from deniedResolvedAddresses */
	struct warnings warnings;
	struct settings_file *files; /* those that were loaded, in that order: see settings/load.h */

	/* For `jaild agent`. */
	struct trust *trust; /* NULL under any other command */
	bool runs_commands_unasked;
	bool keeps_file_lists; /* set by the caller: filesystem.disabled then has no effect */
};

/* These take a rule as a flag or a variable has it. */
int settings_allow(struct settings *settings, struct bytes rule, struct fault *fault);
int settings_deny(struct settings *settings, struct bytes rule, struct fault *fault);
int settings_deny_quietly(struct settings *settings, struct bytes rule, struct fault *fault);
int settings_add_request_rule(struct ruleset *set, struct bytes rule, struct fault *fault);
int settings_publish(struct settings *settings, struct bytes text, struct fault *fault);

void settings_warn_of_odd_path(struct settings *settings, struct bytes rule);

/* Call after the last addition. It applies allowManagedDomainsOnly, and may add warnings. */
void settings_seal(struct settings *settings);
void settings_forget_files(struct settings *settings);
void settings_free(struct settings *settings);
