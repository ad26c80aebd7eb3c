/*
 * A set of rules, sorted by protocol, by host and then by first port, so that a lookup takes a few binary searches
 * however many there are: one for each label of a name, or for each prefix length in use.
 */
#pragma once

#include "policy/rule.h"

enum {
	RULES_MAX = 100000, /* in one set */
};

struct ruleset_entry {
	struct rule rule;
	size_t widest; /* among this entry and those before it with the same host, the one whose ports reach highest */
};

/* Which rules the lookups below see. */
enum ruleset_view {
	VIEW_PLAIN, /* all but those for UDP */
	VIEW_UDP,
	VIEW_BOTH,
};

struct ruleset {
	enum ruleset_view view;
	bool requests_open_ports; /* so the lookups also see the rules for requests */
	struct ruleset_entry *entries;
	size_t count, room;
	bool has_prefix[ADDRESS_BITS + 1];
};

/* Copies the rule and its strings. */
int ruleset_add(struct ruleset *set, const struct rule *rule, struct fault *fault);
/* The same for a rule's own text, in which no link is followed again. Any other spelling is refused. */
int ruleset_add_canonical(struct ruleset *set, const char *text, struct fault *fault);
/* Sorts the set and drops repeats. Lookups need this after the last addition. */
void ruleset_seal(struct ruleset *set);
/* Removes the rules for which `keep` is false, and seals the set. */
void ruleset_keep_if(struct ruleset *set, bool (*keep)(const struct rule *rule, const void *context),
                     const void *context);
void ruleset_free(struct ruleset *set);

/* The set's own copy of that very rule, or NULL; and whether there is one. */
const struct rule *ruleset_get(const struct ruleset *set, const struct rule *rule);
bool ruleset_has(const struct ruleset *set, const struct rule *rule);

/* The first rule for requests, or the one after `previous`; NULL if there is none. */
const struct rule *ruleset_next_for_requests(const struct ruleset *set, const struct rule *previous);

/*
 * Each returns a rule that covers its argument, the most specific first, or NULL. With `or_later`, it is the rule that
 * covers the lowest port from `port` upward.
 */
const struct rule *ruleset_find_kind(const struct ruleset *set, enum rule_kind kind, uint16_t port, bool or_later);
const struct rule *ruleset_find_name(const struct ruleset *set, const char *name, uint16_t port, bool or_later);
const struct rule *ruleset_find_address(const struct ruleset *set, const struct address *address, uint16_t port);
const struct rule *ruleset_find_path(const struct ruleset *set, const char *path);
