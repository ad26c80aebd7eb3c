#include "policy/shadowing.h"

#include "policy/policy.h"

/* The first destination that the rule covers, if it spells one out. */
static bool first_destination(const struct rule *rule, struct destination *out)
{
	if (rule->kind == RULE_NAME)
		return destination_of_host(bytes_of(rule->key), rule->low, out);
	struct endpoint first = { rule->kind == RULE_LOCALHOST ? LOOPBACK_V4 : rule->network, rule->low };
	*out = destination_of_endpoint(&first);
	return rule->kind == RULE_LOCALHOST || rule->kind == RULE_NETWORK;
}

/* Whether a deny rule that covers the first destination of `permit` covers the others too. */
static bool covers_the_rest(const struct rule *denial, const struct rule *permit)
{
	bool is_one_host = permit->kind != RULE_NETWORK || permit->bits == ADDRESS_BITS;
	return denial->high >= permit->high && (is_one_host || denial->kind == RULE_ANY ||
	                                        (denial->kind == RULE_NETWORK && denial->bits <= permit->bits));
}

const struct rule *shadowing_find(const struct rule *permit, const struct ruleset *deny)
{
	struct policy denials_only = { .deny = *deny };
	if (permit->is_udp)
		denials_only = policy_for_udp(&denials_only);
	struct destination first;
	const struct rule *same = ruleset_get(deny, permit);
	if (same)
		return same;
	if (rule_is_unix(permit))
		return policy_judge_path(&denials_only, permit->key).rule;
	if (!first_destination(permit, &first))
		return NULL;
	const struct rule *denial = policy_judge(&denials_only, &first, false).rule;
	return denial && covers_the_rest(denial, permit) ? denial : NULL;
}

void shadowing_warn(const struct ruleset *allow, const struct ruleset *denied_resolved, struct warnings *warnings)
{
	for (size_t i = 0; denied_resolved->count && i < allow->count; i++) {
		const struct rule *permit = &allow->entries[i].rule, *denial = shadowing_find(permit, denied_resolved);
		if (denial)
			warnings_add(
			        warnings,
			        "the allow rule %s has no effect: deniedResolvedAddresses has %s, and deny beats allow "
			        "here, unlike in sandbox-runtime; to allow it, narrow that entry",
			        permit->text, denial->text);
	}
}
