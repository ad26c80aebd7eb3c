/* A set of rules, sorted so that a lookup takes a few binary searches however many there are. */
#pragma once

#include "nsbridge/policy/rule.h"

enum {
	RULES_MAX = 100000
}; /* in one set */

struct ruleset_entry {
	struct rule rule;
	size_t widest; /* among this entry and those before it with the same host, the one whose ports reach highest */
};

struct ruleset {
	struct ruleset_entry *entries;
	size_t count, room;
	bool has_prefix[ADDRESS_BITS + 1];
};

/* Copies the rule and its strings. */
int ruleset_add(struct ruleset *set, const struct rule *rule, struct fault *fault);
/* Sorts the set and drops repeats. Lookups need this after the last addition. */
void ruleset_seal(struct ruleset *set);
void ruleset_free(struct ruleset *set);

/*
 * Each returns a rule that covers its argument, the most specific first, or NULL. With `or_later`, it is the rule that
 * covers the lowest port from `port` upward.
 */
const struct rule *ruleset_find_kind(const struct ruleset *set, enum rule_kind kind, uint16_t port, bool or_later);
const struct rule *ruleset_find_name(const struct ruleset *set, const char *name, uint16_t port, bool or_later);
const struct rule *ruleset_find_address(const struct ruleset *set, const struct address *address, uint16_t port);
const struct rule *ruleset_find_path(const struct ruleset *set, const char *path);
