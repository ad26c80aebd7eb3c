#include "policy/name_verdict.h"
#include "tests/unit/unit.h"

static const struct resolver_config OFFICE = { .search = { "corp.test" }, .search_count = 1, .ndots = 1 };

/* Each is a connection to port 8443. Without a name, the peer is judged; without that too, it is not known. */
static const struct {
	const char *allow, *deny, *dialled, *name, *peer;
	const char *subject;
	enum reason reason;
	bool is_allowed, learning;
} cases[] = {
	{ "a.test", "", "a.test", "a.test", NULL, "a.test:8443", REASON_RULE, true },
	{ "a.test", "", "a.test", "b.test", NULL, "b.test:8443", REASON_OTHER_NAME, false },
	{ "a.test b.test:8443", "", "a.test", "b.test", NULL, "b.test:8443", REASON_RULE, true },
	{ "a.test b.test:443", "", "a.test", "b.test", NULL, "b.test:8443", REASON_OTHER_NAME, false },
	{ "*", "b.test", "a.test", "b.test", NULL, "b.test:8443", REASON_RULE, false },
	{ "a.test", "", "a.test", "192.0.2.7", NULL, "192.0.2.7:8443", REASON_OTHER_NAME, false },
	/* The dialled host needs no rule of that spelling, but a deny rule wins. */
	{ "", "", "a.test", "a.test", NULL, "a.test:8443", REASON_NO_RULE, true },
	{ "db.corp.test", "", "db.corp.test", "db", NULL, "db:8443", REASON_NO_RULE, true },
	{ "db", "", "db", "db.corp.test", NULL, "db.corp.test:8443", REASON_NO_RULE, true },
	{ "db", "", "db", "db.other.test", NULL, "db.other.test:8443", REASON_OTHER_NAME, false },
	{ "db", "db.corp.test", "db", "db.corp.test", NULL, "db.corp.test:8443", REASON_RULE, false },
	/* No name. */
	{ "a.test", "", "a.test", NULL, "192.0.2.7", "192.0.2.7:8443", REASON_NO_TLS_NAME, false },
	{ "a.test 192.0.2.0/24", "", "a.test", NULL, "192.0.2.7", "192.0.2.7:8443", REASON_RULE, true },
	{ "*", "", "a.test", NULL, "192.0.2.7", "192.0.2.7:8443", REASON_RULE, true },
	{ "a.test *", "", "a.test", NULL, "10.0.0.1", "10.0.0.1:8443", REASON_NO_TLS_NAME, false },
	{ "a.test", "", "a.test", NULL, NULL, "a.test:8443", REASON_NO_TLS_NAME, false },
	/* --learn learns what would have been denied, if a rule can allow it. */
	{ "a.test", "", "a.test", "b.test", NULL, "b.test:8443", REASON_LEARNED, true, true },
	{ "a.test", "b.test", "a.test", "b.test", NULL, "b.test:8443", REASON_RULE, false, true },
	{ "a.test", "", "a.test", NULL, "192.0.2.7", "192.0.2.7:8443", REASON_LEARNED, true, true },
	{ "a.test", "", "a.test", NULL, NULL, "a.test:8443", REASON_NO_RULE, true, true },
};

START_TEST(a_claim_is_judged_by_the_rules_on_the_dialled_port)
{
	static struct verdict verdict;
	struct destination dialled = destination_of(cases[_i].dialled), name = destination_of(cases[_i].name ?: "x");
	struct address peer = cases[_i].peer ? address_of(cases[_i].peer) : (struct address){ 0 };
	dialled.port = 8443;
	struct name_claim claim = cases[_i].name ? name_claim_of(&dialled, &name)
	                                         : name_claim_of_none(&dialled, &peer, REASON_NO_TLS_NAME);
	struct policy policy = policy_of(cases[_i].allow, cases[_i].deny);
	policy.learning = cases[_i].learning;
	name_verdict_reach(&policy, &OFFICE, &dialled, &claim, &verdict);
	policy_free(&policy);
	ck_assert_uint_eq(verdict.action, cases[_i].is_allowed ? VERDICT_ALLOW : VERDICT_DENY);
	ck_assert_uint_eq(verdict.reason, cases[_i].reason);
	ck_assert_str_eq(spelling_of(&verdict.to), cases[_i].subject);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_claim_is_judged_by_the_rules_on_the_dialled_port, 0, COUNT(cases));
}
