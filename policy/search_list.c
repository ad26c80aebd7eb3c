#include "policy/search_list.h"

#include <stdio.h>
#include <string.h>

static int dots_in(const char *name)
{
	int dots = 0;
	for (; *name; name++)
		dots += *name == '.';
	return dots;
}

bool search_list_strip(const struct resolver_config *config, size_t index, const char *name, char out[HOST_NAME_SIZE])
{
	if (!name_is_below(name, config->search[index]))
		return false;
	snprintf(out, HOST_NAME_SIZE, "%.*s", (int)(strlen(name) - strlen(config->search[index]) - 1), name);
	return true;
}

/*
 * A single label goes through the search list first, as with libc. A name with a dot is asked as it is first, whatever
 * ndots says, so that a nameserver hears nothing else about a name that exists.
 */
bool search_list_spell(const struct resolver_config *config, const char *typed, size_t step, char out[HOST_NAME_SIZE])
{
	size_t domains = config->search_count;
	for (size_t i = 0; i < config->search_count; i++)
		if (name_is_below(typed, config->search[i]))
			domains = 0;
	if (step > domains)
		return false;
	bool bare_first = dots_in(typed) > 0 || config->ndots == 0;
	bool bare = step == (bare_first ? 0 : domains);
	if (snprintf(out, HOST_NAME_SIZE, "%s%s%s", typed, bare ? "" : ".",
	             bare ? "" : config->search[step - bare_first]) >= HOST_NAME_SIZE)
		out[0] = '\0';
	return true;
}

static const struct rule *any_rule_for(const struct ruleset *set, const char *name)
{
	return ruleset_find_name(set, name, 1, true);
}

bool search_list_may_ask(const struct policy *policy, const struct resolver_config *config, const char *typed,
                         const char *spelling)
{
	if (!spelling[0] || policy_denies_name(policy, typed) || policy_denies_name(policy, spelling))
		return false;
	if (policy_may_resolve(policy, typed))
		return true;
	/* A rule such as *.corp.test must not send every unlisted name to the nameserver, with that domain appended. */
	const struct rule *rule = any_rule_for(&policy->allow, spelling);
	return rule && (rule->kind == RULE_NAME || dots_in(typed) < config->ndots || dots_in(typed) == 0) &&
	       policy_may_resolve(policy, spelling);
}

bool search_list_may_ask_any(const struct policy *policy, const struct resolver_config *config, const char *typed)
{
	char spelling[HOST_NAME_SIZE];
	for (size_t step = 0; search_list_spell(config, typed, step, spelling); step++)
		if (search_list_may_ask(policy, config, typed, spelling))
			return true;
	return false;
}

struct ruling search_list_judge(const struct policy *policy, const struct resolver_config *config,
                                const struct destination *typed, const char *spelling)
{
	struct ruling as_typed = policy_judge(policy, typed, false), in_full;
	struct destination full = *typed;
	if (spelling) {
		snprintf(full.host, sizeof(full.host), "%s", spelling);
		in_full = policy_judge(policy, &full, false);
		bool is_spelled_out = in_full.rule && in_full.rule->kind != RULE_ANY;
		bool is_open =
		        !as_typed.rule || (as_typed.allowed && (as_typed.rule->kind == RULE_ANY || !in_full.allowed));
		return is_spelled_out && is_open ? in_full : as_typed;
	}
	/* A single label may have gone unfound only because a deny rule kept one of its spellings from being asked. */
	for (size_t step = 0; dots_in(typed->host) == 0 && search_list_spell(config, typed->host, step, full.host);
	     step++) {
		in_full = policy_judge(policy, &full, false);
		if (!in_full.allowed && in_full.rule)
			return in_full;
	}
	return as_typed;
}

/* No name under .invalid exists (RFC 6761), and programs rely on that. Only a rule that spells one out overrides it. */
static bool is_invalid(const struct policy *policy, const struct resolver_config *config, const char *asked)
{
	char typed[HOST_NAME_SIZE];
	bool is_below = name_is_below(asked, "invalid") || strcmp(asked, "invalid") == 0;
	for (size_t i = 0; !is_below && i < config->search_count; i++)
		is_below = search_list_strip(config, i, asked, typed) && name_is_below(typed, "invalid") &&
		           !any_rule_for(&policy->allow, typed);
	return is_below && !any_rule_for(&policy->allow, asked);
}

struct lookup_plan search_list_decide(const struct policy *policy, const struct resolver_config *config,
                                      const char *asked)
{
	struct lookup_plan out = { .action = policy_may_resolve(policy, asked) ? PLAN_LOOK_UP : PLAN_UNLISTED };
	snprintf(out.name, sizeof(out.name), "%s", asked);
	if (is_invalid(policy, config, asked)) {
		out.action = PLAN_MISSING;
		return out;
	}
	/*
	 * The base is the name less a search domain, as it may have been typed. If several fit, one that a rule allows
	 * wins.
	 */
	char base[HOST_NAME_SIZE] = "", candidate[HOST_NAME_SIZE];
	bool is_first_try = false, leads_on = false, base_is_denied = false;
	for (size_t i = 0; i < config->search_count; i++) {
		if (!search_list_strip(config, i, asked, candidate))
			continue;
		base_is_denied |= policy_denies_name(policy, candidate);
		bool leads = search_list_may_ask_any(policy, config, candidate);
		if (base[0] && (leads_on || !leads || policy_denies_name(policy, base)))
			continue;
		memcpy(base, candidate, sizeof(base));
		leads_on = leads;
		is_first_try = i == 0 && dots_in(base) < config->ndots;
	}
	if (!base[0]) {
		if (out.action == PLAN_UNLISTED && dots_in(asked) >= config->ndots &&
		    search_list_may_ask_any(policy, config, asked))
			out.action = PLAN_MISSING;
		return out;
	}
	out.is_expansion = dots_in(base) > 0 || config->ndots > 1;
	/* If only `*` allows it, a denied name with a search domain appended must not reach the nameserver either. */
	if (out.action == PLAN_LOOK_UP && (!base_is_denied || any_rule_for(&policy->allow, asked)))
		return out;

	if (!leads_on || (!out.is_expansion && any_rule_for(&policy->deny, asked)))
		out.action = PLAN_UNLISTED;
	else if (is_first_try && !out.is_expansion && policy_may_resolve(policy, base))
		out.action = PLAN_LOOK_UP; /* the client may have been given this full name, and would try no other */
	else
		out.action = PLAN_MISSING;
	if (out.action == PLAN_LOOK_UP || (is_first_try && out.is_expansion))
		memcpy(out.name, base, sizeof(base));
	return out;
}
