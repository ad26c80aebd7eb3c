#include "tests/unit/unit.h"

enum {
	ROUNDS = 300,
	PORTS = 12,
	SET_MAX = 16
};

static const char *const hosts[] = { "a.test",     "x.a.test",   "b.test",      "*.test",   "*.a.test",
	                             "*.x.a.test", "10.0.0.0/8", "10.1.0.0/16", "10.1.2.3", "0.0.0.0/0",
	                             "[::/0]",     "[fd00::/8]", "[fd00::1]" };
static const char *const places[] = { "test",     "a.test",    "xa.test",   "x.a.test",     "y.x.a.test",
	                              "b.test",   "a.other",   "10.1.2.3",  "10.1.2.4",     "10.2.0.0",
	                              "11.0.0.0", "[fd00::1]", "[fd00::2]", "[2001:db8::1]" };

/* The model is the manual's table of rules, read out rule by rule. */
static bool covers(const struct rule *rule, const struct destination *to, unsigned port)
{
	if (port < rule->low || port > rule->high)
		return false;
	if (to->kind == HOST_NAME)
		return rule->kind == RULE_NAME ? strcmp(to->host, rule->key) == 0
		                               : rule->kind == RULE_BELOW && name_is_below(to->host, rule->key);
	return rule->kind == RULE_NETWORK && address_is_v4(&rule->network) == address_is_v4(&to->address) &&
	       address_in(&to->address, &rule->network, rule->bits);
}

struct model {
	size_t count;
	struct rule rules[SET_MAX];
	struct rule_strings strings[SET_MAX];
};

/* The lowest port from `port` upward that the model covers; above PORTS if there is none. */
static unsigned first_covered(const struct model *model, const struct destination *to, unsigned port)
{
	for (; port <= PORTS; port++)
		for (size_t i = 0; i < model->count; i++)
			if (covers(&model->rules[i], to, port))
				return port;
	return port;
}

static void fill(struct model *model, struct ruleset *set)
{
	model->count = random_below(SET_MAX + 1);
	for (size_t i = 0; i < model->count; i++) {
		char text[64];
		struct fault fault;
		unsigned low = 1 + random_below(PORTS), high = low + random_below(PORTS + 1 - low);
		const char *host = hosts[random_below(COUNT(hosts))];
		snprintf(text, sizeof(text), random_below(8) ? "%s:%u-%u" : "%s", host, low, high);
		ck_assert_int_eq(rule_parse(bytes_of(text), &model->rules[i], &model->strings[i], &fault), 0);
		ck_assert_int_eq(ruleset_add(set, &model->rules[i], &fault), 0);
	}
	ruleset_seal(set);
}

static bool agrees(const struct model *model, const struct ruleset *set, const struct destination *to, uint16_t port)
{
	unsigned first = first_covered(model, to, port);
	const struct rule *found = to->kind == HOST_NAME ? ruleset_find_name(set, to->host, port, false)
	                                                 : ruleset_find_address(set, &to->address, port);
	if (first == port ? !found || !covers(found, to, port) : found != NULL)
		return false;
	if (to->kind != HOST_NAME)
		return true;
	found = ruleset_find_name(set, to->host, port, true);
	return first <= PORTS ? found && covers(found, to, first) : !found;
}

START_TEST(lookups_agree_with_reading_every_rule)
{
	static struct model model;
	for (int round = 0; round < ROUNDS; round++) {
		struct ruleset set = { 0 };
		fill(&model, &set);
		for (size_t i = 0; i < COUNT(places); i++) {
			struct destination to = destination_of(places[i]);
			for (unsigned port = 1; port <= PORTS; port++)
				if (!agrees(&model, &set, &to, port))
					ck_abort_msg("%s port %u under: %s", to.host, port, rules_of(&set));
		}
		ruleset_free(&set);
	}
}
END_TEST

START_TEST(the_most_specific_rule_is_the_one_named)
{
	struct policy policy = policy_of("*.test *.a.test x.a.test 10.0.0.0/8 10.1.0.0/16", "");
	struct address address = address_of("10.1.2.3");
	ck_assert_str_eq(ruleset_find_name(&policy.allow, "x.a.test", 1, false)->text, "x.a.test");
	ck_assert_str_eq(ruleset_find_name(&policy.allow, "y.a.test", 1, false)->text, "*.a.test");
	ck_assert_str_eq(ruleset_find_address(&policy.allow, &address, 1)->text, "10.1.0.0/16");
	policy_free(&policy);
}
END_TEST

START_TEST(repeats_are_dropped)
{
	struct policy policy = policy_of("b.test a.test:1 B.TEST. a.test:1-2 a.test:1", "");
	ck_assert_str_eq(rules_of(&policy.allow), "a.test:1 a.test:1-2 b.test");
	policy_free(&policy);
}
END_TEST

START_TEST(a_folder_covers_only_what_is_below_it)
{
	struct policy policy = policy_of("unix:/missing/a/ unix:/missing/b", "");
	ck_assert_ptr_nonnull(ruleset_find_path(&policy.allow, "/missing/a/x/y"));
	ck_assert_ptr_nonnull(ruleset_find_path(&policy.allow, "/missing/b"));
	ck_assert_ptr_null(ruleset_find_path(&policy.allow, "/missing/ab"));
	ck_assert_ptr_null(ruleset_find_path(&policy.allow, "/missing/b/x"));
	ck_assert_ptr_null(ruleset_find_path(&policy.allow, "/missing/B"));
	policy_free(&policy);
}
END_TEST

START_TEST(a_full_set_refuses_the_next_rule)
{
	struct ruleset set = { 0 };
	struct fault fault;
	while (set.count <= RULES_MAX &&
	       ruleset_add(&set, &(struct rule){ .key = "", .text = "localhost" }, &fault) == 0)
		continue;
	ck_assert_uint_eq(set.count, RULES_MAX);
	assert_holds(fault.cause, "more than 100000 rules");
	ruleset_free(&set);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, lookups_agree_with_reading_every_rule);
	tcase_add_test(tests, the_most_specific_rule_is_the_one_named);
	tcase_add_test(tests, repeats_are_dropped);
	tcase_add_test(tests, a_folder_covers_only_what_is_below_it);
	tcase_add_test(tests, a_full_set_refuses_the_next_rule);
}
