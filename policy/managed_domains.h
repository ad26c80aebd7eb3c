/*
 * allowManagedDomainsOnly: a file that sets it is the only source of allow rules for hosts and addresses.
 *
 * Claude Code obeys the key only in an administrator's file. jaild cannot tell who wrote a file, so it obeys the key in
 * any. If several files set it, each holds against the others, and only the rules that all of them list are left: no
 * file gains anything by setting it. As in Claude Code, deny rules and rules for unix sockets count from every source.
 */
#pragma once

#include "policy/ruleset.h"
#include "policy/warnings.h"

struct managed_domains {
	bool is_set;
	struct ruleset listed; /* by every file that sets the key */
};

/* Takes note of a file that sets the key. Its rules are those of the unsealed `allow`, from number `first` on. */
int managed_domains_add_file(struct managed_domains *managed, const struct ruleset *allow, size_t first,
                             struct fault *fault);

/* Removes the allow rules that do not count, with a warning for each. */
void managed_domains_enforce(const struct managed_domains *managed, struct ruleset *allow, struct warnings *warnings);
