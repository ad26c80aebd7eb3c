#include "policy/search_list.h"
#include "tests/unit/unit.h"

static const struct resolver_config PLAIN = { .ndots = 1 };
static const struct resolver_config OFFICE = { .search = { "corp.test", "lab.test" }, .search_count = 2, .ndots = 1 };
static const struct resolver_config CLUSTER = { .search = { "ns.svc.local", "svc.local" },
	                                        .search_count = 2,
	                                        .ndots = 5 };

static const struct {
	const struct resolver_config *config;
	const char *allow, *deny, *asked;
	unsigned action;
	const char *name;
} questions[] = {
	{ &PLAIN, "a.test:443", "", "a.test", PLAN_LOOK_UP, "a.test" },
	{ &PLAIN, "a.test", "", "b.test", PLAN_UNLISTED, "b.test" },
	{ &PLAIN, "*", "a.test", "a.test", PLAN_UNLISTED, "a.test" },
	/* An expansion does not hide the allowed name that the client tries later. */
	{ &CLUSTER, "a.test", "", "a.test.ns.svc.local", PLAN_MISSING },
	{ &CLUSTER, "a.test", "", "a.test.svc.local", PLAN_MISSING },
	{ &CLUSTER, "a.test", "", "a.test", PLAN_LOOK_UP, "a.test" },
	{ &CLUSTER, "db.prod.svc.local", "", "db.prod.ns.svc.local", PLAN_MISSING },
	{ &CLUSTER, "db.prod.svc.local", "", "db.prod.svc.local", PLAN_LOOK_UP, "db.prod.svc.local" },
	{ &OFFICE, "db.lab.test", "", "db.corp.test", PLAN_MISSING },
	{ &OFFICE, "db.eu.corp.test", "", "db.eu", PLAN_MISSING },
	{ &OFFICE, "*.corp.test", "", "b.test", PLAN_UNLISTED, "b.test" },
	{ &CLUSTER, "db.ns", "", "db.ns.svc.local", PLAN_MISSING },
	/* A denial names what the client was given, and no expansion carries it to a resolver. */
	{ &CLUSTER, "a.test", "", "b.test.ns.svc.local", PLAN_UNLISTED, "b.test" },
	{ &CLUSTER, "*", "b.test", "b.test.ns.svc.local", PLAN_UNLISTED, "b.test" },
	{ &OFFICE, "a.test", "", "db.corp.test", PLAN_UNLISTED, "db.corp.test" },
	/* A short name works through the search list, unless its full name is denied. */
	{ &OFFICE, "db", "", "db.corp.test", PLAN_LOOK_UP, "db" },
	{ &OFFICE, "db", "db.corp.test", "db.corp.test", PLAN_UNLISTED, "db.corp.test" },
};

START_TEST(a_search_list_neither_hides_an_allowed_name_nor_leaks_another)
{
	struct policy policy = policy_of(questions[_i].allow, questions[_i].deny);
	struct lookup_plan plan = search_list_decide(&policy, questions[_i].config, questions[_i].asked);
	ck_assert_uint_eq(plan.action, questions[_i].action);
	if (plan.action != PLAN_MISSING)
		ck_assert_str_eq(plan.name, questions[_i].name);
	ck_assert(plan.action != PLAN_LOOK_UP || policy_may_resolve(&policy, plan.name));
	policy_free(&policy);
}
END_TEST

static const struct {
	const char *allow, *deny, *typed, *spelling;
	bool is_asked, is_allowed;
} spellings[] = {
	{ "db", "", "db", "db.corp.test", true, true },
	{ "db.corp.test", "", "db", "db.corp.test", true, true },
	{ "db.corp.test", "", "db", "db", false, false },
	{ "db.corp.test:443", "", "db", "db.corp.test", true, false },
	{ "*", "db.corp.test", "db", "db.corp.test", false, false },
	{ "db", "db.corp.test:80", "db", "db.corp.test", true, false },
	{ "db.corp.test", "db", "db", "db.corp.test", false, false },
};

START_TEST(a_rule_holds_for_the_typed_and_the_full_spelling)
{
	struct policy policy = policy_of(spellings[_i].allow, spellings[_i].deny);
	struct destination typed;
	ck_assert(destination_of_host(bytes_of(spellings[_i].typed), 80, &typed));
	ck_assert_int_eq(search_list_may_ask(&policy, &OFFICE, typed.host, spellings[_i].spelling),
	                 spellings[_i].is_asked);
	ck_assert_int_eq(search_list_judge(&policy, &OFFICE, &typed, spellings[_i].spelling).allowed,
	                 spellings[_i].is_allowed);
	policy_free(&policy);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_search_list_neither_hides_an_allowed_name_nor_leaks_another, 0, COUNT(questions));
	tcase_add_loop_test(tests, a_rule_holds_for_the_typed_and_the_full_spelling, 0, COUNT(spellings));
}
