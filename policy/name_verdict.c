#include "policy/name_verdict.h"

#include <stdio.h>
#include <string.h>

bool name_checking_covers(enum name_checking checking, uint16_t port)
{
	return checking == NAME_CHECKING_STRICT ||
	       (checking == NAME_CHECKING_WEB && (port == HTTP_PORT || port == HTTPS_PORT));
}

struct name_claim name_claim_of(const struct destination *dialled, const struct destination *name)
{
	struct name_claim claim = { *name, REASON_OTHER_NAME };
	claim.to.port = dialled->port;
	return claim;
}

struct name_claim name_claim_of_none(const struct destination *dialled, const struct address *peer, enum reason reason)
{
	if (address_is_unspecified(peer))
		return (struct name_claim){ *dialled, reason };
	return (struct name_claim){ destination_of_endpoint(&(struct endpoint){ *peer, dialled->port }), reason };
}

bool name_claim_can_be_allowed(const struct name_claim *claim)
{
	return claim->reason == REASON_OTHER_NAME || claim->to.kind != HOST_NAME;
}

static bool is_short_for(const struct resolver_config *search_list, const char *typed, const char *full)
{
	char stripped[HOST_NAME_SIZE];
	for (size_t i = 0; i < search_list->search_count; i++)
		if (search_list_strip(search_list, i, full, stripped) && strcmp(stripped, typed) == 0)
			return true;
	return false;
}

/* The dialled host may have no rule of its own spelling: the user let it through once, or the search list led to it. */
static bool is_same_host(const struct resolver_config *search_list, const char *a, const char *b)
{
	return strcmp(a, b) == 0 || is_short_for(search_list, a, b) || is_short_for(search_list, b, a);
}

void name_verdict_reach(const struct policy *policy, const struct resolver_config *search_list,
                        const struct destination *dialled, const struct name_claim *claim, struct verdict *out)
{
	struct ruling ruling = policy_judge(policy, &claim->to, false);
	if (!name_claim_can_be_allowed(claim))
		ruling = (struct ruling){ .allowed = policy->learning, .reason = REASON_NO_RULE };
	else if (!ruling.rule && is_same_host(search_list, claim->to.host, dialled->host))
		ruling = (struct ruling){ .allowed = true, .reason = REASON_NO_RULE };
	/* Its requests would pass unread. */
	bool evades = ruling.allowed && !policy->learning &&
	              request_rules_apply(policy, &(struct request_site){ &claim->to, .search_list = search_list });
	enum reason reason = evades                          ? REASON_OTHER_SERVER
	                     : ruling.allowed || ruling.rule ? ruling.reason
	                                                     : claim->reason;
	if (evades)
		ruling = (struct ruling){ 0 };
	*out = (struct verdict){ .action = ruling.allowed ? VERDICT_ALLOW : VERDICT_DENY,
		                 .reason = reason,
		                 .culprit = claim->to.address,
		                 .is_quiet = policy_is_quiet(policy, &ruling),
		                 .to = claim->to };
	snprintf(out->rule, sizeof(out->rule), "%s", ruling.rule ? ruling.rule->text : "");
}
