#include "policy/managed_domains.h"

/* A rule for requests to a host that the list allows in full is a restriction, and must not be dropped. */
static bool only_narrows(const struct rule *rule, const struct ruleset *listed)
{
	if (!rule->methods || rule->kind != RULE_NAME || ruleset_next_for_requests(listed, NULL))
		return false;
	const struct rule *wider = ruleset_find_name(listed, rule->key, rule->low, false);
	return wider && wider->high >= rule->high;
}

static bool counts(const struct rule *rule, const void *context)
{
	const struct managed_domains *managed = context;
	return !managed->is_set || rule_is_unix(rule) || rule->kind == RULE_DATAGRAMS ||
	       ruleset_has(&managed->listed, rule) || only_narrows(rule, &managed->listed);
}

int managed_domains_add_file(struct managed_domains *managed, const struct ruleset *allow, size_t first,
                             struct fault *fault)
{
	struct ruleset listed = { 0 };
	int result = 0;
	for (size_t i = first; result == 0 && i < allow->count; i++)
		if (counts(&allow->entries[i].rule, managed))
			result = ruleset_add(&listed, &allow->entries[i].rule, fault);
	ruleset_seal(&listed);
	ruleset_free(&managed->listed);
	*managed = (struct managed_domains){ .is_set = true, .listed = listed };
	return result;
}

void managed_domains_enforce(const struct managed_domains *managed, struct ruleset *allow, struct warnings *warnings)
{
	if (!managed->is_set)
		return;
	for (size_t i = 0; i < allow->count; i++)
		if (!counts(&allow->entries[i].rule, managed))
			warnings_add(warnings,
			             "the allow rule %s is ignored: a settings file sets allowManagedDomainsOnly, "
			             "and does not list it",
			             allow->entries[i].rule.text);
	ruleset_keep_if(allow, counts, managed);
}
