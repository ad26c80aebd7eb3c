/*
 * Which connections are under request rules, and the verdict on each of their requests.
 *
 * An allow rule for requests opens its ports like any other. But then it narrows: where one applies, a request needs
 * such a rule, whatever else allows the host. Deny beats allow. What a project has unasked does not count where the
 * jail has started with such a rule of the user's, whose limit it could lift.
 *
 * A rule applies to a connection by any name that it goes by, and by its addresses. One for port 443 also applies to
 * port 80, which it does not open.
 */
#pragma once

#include "policy/policy.h"
#include "policy/request.h"
#include "policy/resolv_conf.h"

/* Where a connection leads. All but the first may be NULL. */
struct request_site {
	const struct destination *to;
	const char *spelling; /* the full name under which it was found */
	const struct address_list *addresses;
	const struct resolver_config *search_list;
	const char *rule; /* that has allowed it */
};

bool request_rules_apply_from(const struct ruleset *set, const struct request_site *site);
bool request_rules_apply(const struct policy *policy, const struct request_site *site);

struct ruling request_judge(const struct policy *policy, const struct request_site *site,
                            const struct http_request *request);
