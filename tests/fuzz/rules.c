/* Everything that a flag can hold: a rule, a destination, a publication, a proxy's URL. */
#include "policy/settings.h"
#include "tests/fuzz/fuzz.h"

#include <ctype.h>

static void try_rule(struct bytes text)
{
	struct rule rule, shouted;
	struct rule_strings strings, shouted_strings;
	struct fault fault = { 0 };
	if (rule_parse(text, &rule, &strings, &fault) < 0) {
		REQUIRE(fault.cause[0]);
		return;
	}
	require_canonical_rule(&rule);
	if (rule_is_unix(&rule) || rule.methods) /* these have paths */
		return;
	AUTO_FREE uint8_t *upper = malloc(text.len);
	REQUIRE(upper);
	for (size_t i = 0; i < text.len; i++)
		upper[i] = (uint8_t)toupper(text.at[i]);
	REQUIRE(rule_parse((struct bytes){ upper, text.len }, &shouted, &shouted_strings, &fault) == 0);
	REQUIRE(strcmp(shouted.text, rule.text) == 0);
}

/* A destination, written as a rule, allows itself; and the same rule denies it. */
static void try_destination(struct bytes text)
{
	struct destination to;
	if (!destination_parse(text, 443, &to))
		return;
	require_canonical_destination(&to);
	char rule[DESTINATION_TEXT_MAX];
	struct policy policy = { 0 };
	struct fault fault;
	REQUIRE(!policy_judge(&policy, &to, false).allowed);
	rule_for_host(to.host, to.port, rule);
	REQUIRE(policy_add(&policy.allow, bytes_of(rule), &fault) == 0);
	policy_seal(&policy);
	REQUIRE(policy_judge(&policy, &to, false).allowed);
	struct policy for_udp = policy_for_udp(&policy);
	REQUIRE(!policy_judge(&for_udp, &to, false).allowed);
	REQUIRE(policy_add(&policy.deny, bytes_of(rule), &fault) == 0);
	policy_seal(&policy);
	REQUIRE(!policy_judge(&policy, &to, false).allowed);
	REQUIRE(to.kind != HOST_NAME || !policy_may_resolve(&policy, to.host));
	policy_free(&policy);
}

static void try_publication(struct bytes text)
{
	static struct publications list;
	struct fault fault;
	list.count = 0;
	if (publications_add(&list, text, &fault) < 0) {
		REQUIRE(list.count == 0);
		return;
	}
	REQUIRE(list.items[0].host.port && list.items[0].jail_port);
	REQUIRE(!list.items[0].on_loopback || address_is_loopback(&list.items[0].host.address));
	REQUIRE(publications_add(&list, text, &fault) == 0 && list.count == 1);
}

static void try_proxy(struct bytes text)
{
	struct upstream_proxy proxy;
	struct fault fault;
	if (upstream_parse(text, &proxy, &fault) < 0)
		return;
	require_canonical_destination(&proxy.at);
	struct bytes line = bytes_of(proxy.authorization);
	if (!line.len)
		return;
	REQUIRE(line.len < sizeof(proxy.authorization));
	REQUIRE(bytes_drop_prefix_any_case(&line, "Proxy-Authorization: Basic ") &&
	        bytes_drop_suffix_any_case(&line, "\r\n"));
	REQUIRE(line.len > 0 && line.len % 4 == 0);
	for (size_t i = 0; i < line.len; i++)
		REQUIRE(isalnum(line.at[i]) || strchr(i + 2 < line.len ? "+/" : "+/=", line.at[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes text = { data, size };
	try_rule(text);
	try_destination(text);
	try_publication(text);
	try_proxy(text);
	return 0;
}
