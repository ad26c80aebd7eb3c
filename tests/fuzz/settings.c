/* Settings files. */
#include "policy/settings/load.h"
#include "tests/fuzz/fuzz.h"

static void require_canonical_set(const struct ruleset *set)
{
	for (size_t i = 0; i < set->count; i++)
		require_canonical_rule(&set->entries[i].rule);
}

static void require_deny_to_win(const struct policy *policy, const struct rule *denial)
{
	struct destination to = destination_of_endpoint(&(struct endpoint){ denial->network, denial->high });
	if (denial->methods)
		return;
	if (denial->kind == RULE_NAME)
		REQUIRE(destination_of_host(bytes_of(denial->key), denial->high, &to));
	if (rule_is_unix(denial))
		REQUIRE(!policy_judge_path(policy, denial->key).allowed && !policy_judge_any_path(policy).allowed);
	else if (denial->kind == RULE_DATAGRAMS)
		REQUIRE(!policy_judge_datagrams(policy).allowed);
	else if (denial->kind == RULE_NETWORK ? to.kind == HOST_ADDRESS : denial->kind != RULE_BELOW)
		REQUIRE(!policy_judge(policy, &to, false).allowed);
}

static void require_merging_with_itself_to_add_nothing(struct settings *settings, struct bytes json)
{
	const size_t *counts[] = { &settings->policy.allow.count, &settings->policy.deny.count,
		                   &settings->upstream.bypass.count, &settings->publications.count };
	size_t before[COUNT(counts)];
	for (size_t i = 0; i < COUNT(counts); i++)
		before[i] = *counts[i];
	struct fault fault;
	REQUIRE(settings_parse(settings, json, &fault) == 0);
	settings_seal(settings);
	for (size_t i = 0; i < COUNT(counts); i++)
		REQUIRE(before[i] == *counts[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes json = { data, size };
	struct settings settings = { 0 };
	struct fault fault = { 0 };
	if (settings_parse(&settings, json, &fault) < 0) {
		REQUIRE(fault.cause[0]);
	} else {
		settings_seal(&settings);
		REQUIRE(!settings.policy.learning);
		/* One file alone loses no rule to its own allowManagedDomainsOnly. */
		REQUIRE(!settings.managed.is_set || settings.managed.listed.count == settings.policy.allow.count);
		require_canonical_set(&settings.policy.allow);
		require_canonical_set(&settings.policy.deny);
		for (size_t i = 0; i < settings.policy.deny.count; i++)
			require_deny_to_win(&settings.policy, &settings.policy.deny.entries[i].rule);
		require_merging_with_itself_to_add_nothing(&settings, json);
	}
	settings_free(&settings);
	return 0;
}
