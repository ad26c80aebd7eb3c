#include "policy/change.h"
#include "tests/unit/unit.h"

static struct fault fault;

static int change(struct policy *policy, enum change_verb verb, const char *first, const char *second)
{
	struct policy_change change = { 0 };
	int result = policy_change_add(&change, verb, first, &fault)
	                     ?: policy_change_add(&change, verb, second, &fault)
	                     ?: policy_change_check(&change, policy, &fault)
	                     ?: policy_change_apply(&change, policy, &fault);
	policy_change_free(&change);
	return result;
}

/* Each starts from allow a.test and deny d.test. */
static const struct {
	enum change_verb verb;
	bool is_managed;
	const char *first, *second, *allow, *deny, *refusal;
} cases[] = {
	{ CHANGE_ALLOW, false, "b.test", "a.test", "a.test b.test", "d.test" },
	{ CHANGE_DENY, false, "a.test", "a.test", "a.test", "a.test d.test" },
	{ CHANGE_FORGET, false, "a.test", "d.test", "", "" },
	{ CHANGE_FORGET, false, "a.test", "d.test:80", "a.test", "d.test", "no rule d.test:80" },
	{ CHANGE_ALLOW, false, "b.test", "unixgram:*", "a.test", "d.test", "fixed" },
	{ CHANGE_ALLOW, true, "unix:/run/a", "b.test", "a.test", "d.test", "allowManagedDomainsOnly" },
	{ CHANGE_ALLOW, true, "unix:/run/a", "unix:/run/a", "a.test unix:/run/a", "d.test" },
	{ CHANGE_FORGET, true, "a.test", "d.test", "a.test", "d.test", "allowManagedDomainsOnly" },
	{ CHANGE_FORGET, true, "a.test", "a.test", "", "d.test" },
};

START_TEST(a_change_is_made_whole_or_not_at_all)
{
	struct policy policy = policy_of("a.test", "d.test");
	policy.is_managed = cases[_i].is_managed;
	int result = change(&policy, cases[_i].verb, cases[_i].first, cases[_i].second);
	ck_assert_int_eq(result < 0, cases[_i].refusal != NULL);
	assert_holds(fault.cause, cases[_i].refusal ?: "");
	ck_assert_str_eq(rules_of(&policy.allow), cases[_i].allow);
	ck_assert_str_eq(rules_of(&policy.deny), cases[_i].deny);
	policy_free(&policy);
}
END_TEST

START_TEST(denying_it_again_does_not_make_a_managed_deny_rule_forgettable)
{
	struct policy policy = policy_of("", "d.test");
	policy.is_managed = true;
	ck_assert_int_eq(change(&policy, CHANGE_DENY, "d.test", "e.test"), 0);
	ck_assert_int_lt(change(&policy, CHANGE_FORGET, "d.test", "d.test"), 0);
	ck_assert_int_eq(change(&policy, CHANGE_FORGET, "e.test", "e.test"), 0);
	ck_assert_str_eq(rules_of(&policy.deny), "d.test");
	policy_free(&policy);
}
END_TEST

START_TEST(forget_undoes_a_deny_and_only_then_the_allow)
{
	struct policy policy = policy_of("a.test", "a.test");
	ck_assert_int_eq(change(&policy, CHANGE_FORGET, "a.test", "a.test"), 0);
	ck_assert_str_eq(rules_of(&policy.allow), "a.test");
	ck_assert_str_eq(rules_of(&policy.deny), "");
	ck_assert_int_eq(change(&policy, CHANGE_FORGET, "a.test", "a.test"), 0);
	ck_assert_str_eq(rules_of(&policy.allow), "");
	policy_free(&policy);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, forget_undoes_a_deny_and_only_then_the_allow);
	tcase_add_loop_test(tests, a_change_is_made_whole_or_not_at_all, 0, COUNT(cases));
	tcase_add_test(tests, denying_it_again_does_not_make_a_managed_deny_rule_forgettable);
}
