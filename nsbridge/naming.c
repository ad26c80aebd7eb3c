#include "nsbridge/naming.h"

#include <stdio.h>
#include <string.h>

static bool has_allowed_expansion(const struct policy *policy, const struct resolver_config *config, const char *base)
{
	for (size_t i = 0; i < config->search_count; i++) {
		char name[2 * HOST_NAME_SIZE];
		snprintf(name, sizeof(name), "%s.%s", base, config->search[i]);
		if (ruleset_find_name(&policy->allow, name, 1, true) && policy_may_resolve(policy, name))
			return true;
	}
	return false;
}

struct naming naming_decide(const struct policy *policy, const struct resolver_config *config, const char *asked)
{
	struct naming out = { .action = policy_may_resolve(policy, asked) ? NAMING_LOOK_UP : NAMING_UNLISTED };
	snprintf(out.name, sizeof(out.name), "%s", asked);
	const char *suffix = search_suffix(config, asked);
	if (!suffix)
		return out;
	char base[HOST_NAME_SIZE];
	snprintf(base, sizeof(base), "%.*s", (int)(strlen(asked) - strlen(suffix) - 1), asked);
	bool base_is_allowed = policy_may_resolve(policy, base);
	out.is_expansion = name_dots(base) > 0 || config->ndots > 1;
	/* Under `*` alone, the expansion of a denied name would carry that name to the resolver. */
	if (out.action == NAMING_LOOK_UP && (base_is_allowed || ruleset_find_name(&policy->allow, asked, 1, true)))
		return out;

	/* Behind a single label that is allowed, the client may as well have been given the full name. */
	bool means_base = suffix == config->search[0] && name_dots(base) < config->ndots;
	if (base_is_allowed && means_base && !out.is_expansion && !ruleset_find_name(&policy->deny, asked, 1, true))
		out.action = NAMING_LOOK_UP;
	else if (base_is_allowed ? !ruleset_find_name(&policy->deny, asked, 1, true) || out.is_expansion
	                         : has_allowed_expansion(policy, config, base))
		out.action = NAMING_MISSING;
	else
		out.action = NAMING_UNLISTED;
	if (out.action == NAMING_LOOK_UP || (means_base && out.is_expansion))
		memcpy(out.name, base, sizeof(base));
	return out;
}
