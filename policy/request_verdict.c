#include "policy/request_verdict.h"

#include "policy/search_list.h"

#include <string.h>

static bool covers_name(const struct rule *rule, const char *name)
{
	return rule->kind == RULE_BELOW ? name_is_below(name, rule->key)
	                                : rule->kind == RULE_NAME && strcmp(name, rule->key) == 0;
}

static bool covers_address(const struct rule *rule, const struct address *address)
{
	return rule->kind == RULE_LOCALHOST ? address_is_loopback(address)
	                                    : rule->kind == RULE_NETWORK && address_equal(address, &rule->network);
}

static bool covers_host(const struct rule *rule, const struct request_site *site)
{
	const struct destination *to = site->to;
	if (to->kind == HOST_LOCALHOST)
		return rule->kind == RULE_LOCALHOST;
	for (size_t i = 0; site->addresses && i < site->addresses->count; i++)
		if (covers_address(rule, &site->addresses->items[i]))
			return true;
	char stripped[HOST_NAME_SIZE];
	for (size_t i = 0; site->search_list && i < site->search_list->search_count; i++)
		if (search_list_strip(site->search_list, i, to->host, stripped) && covers_name(rule, stripped))
			return true;
	return rule->kind == RULE_ANY || covers_name(rule, site->spelling ?: "") ||
	       (to->kind == HOST_NAME ? covers_name(rule, to->host) : covers_address(rule, &to->address));
}

static bool applies(const struct rule *rule, const struct request_site *site)
{
	uint16_t port = site->to->port;
	bool is_usual = rule->low == HTTPS_PORT && rule->high == HTTPS_PORT;
	if (site->rule && strcmp(site->rule, rule->text) == 0)
		return true;
	return ((rule->low <= port && port <= rule->high) || (is_usual && port == HTTP_PORT)) &&
	       covers_host(rule, site);
}

static const struct rule *next_that_applies(const struct ruleset *set, const struct request_site *site,
                                            const struct rule *previous)
{
	const struct rule *rule = previous;
	while ((rule = ruleset_next_for_requests(set, rule)) && !applies(rule, site))
		continue;
	return rule;
}

bool request_rules_apply_from(const struct ruleset *set, const struct request_site *site)
{
	return next_that_applies(set, site, NULL);
}

bool request_rules_apply(const struct policy *policy, const struct request_site *site)
{
	return request_rules_apply_from(&policy->allow, site) || request_rules_apply_from(&policy->deny, site);
}

struct ruling request_judge(const struct policy *policy, const struct request_site *site,
                            const struct http_request *request)
{
	if (request->is_ambiguous)
		return (struct ruling){ .reason = REASON_AMBIGUOUS_REQUEST };
	const struct rule *rule = NULL;
	while ((rule = next_that_applies(&policy->deny, site, rule)))
		if (rule->methods & request->may_be && request_path_is_denied_by(rule_glob(rule), request->path))
			return (struct ruling){ .reason = REASON_RULE, .rule = rule };
	bool is_narrowed = false, user_has_narrowed = false;
	while ((rule = next_that_applies(&policy->allow, site, rule)))
		user_has_narrowed |= !rule->is_unasked && !rule->is_added;
	for (; (rule = next_that_applies(&policy->allow, site, rule)); is_narrowed = true)
		if (!(rule->is_unasked && user_has_narrowed) && rule->methods & request->is &&
		    request_path_is_allowed_by(rule_glob(rule), request->path))
			return (struct ruling){ .allowed = true, .reason = REASON_RULE, .rule = rule };
	if (is_narrowed && policy->learning)
		return (struct ruling){ .allowed = true, .reason = REASON_LEARNED };
	return (struct ruling){ .allowed = !is_narrowed, .reason = REASON_NO_RULE };
}
