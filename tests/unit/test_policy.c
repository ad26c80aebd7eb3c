#include "tests/unit/unit.h"

#include <unistd.h>

enum {
	OWN = 1,
	LEARNING = 2
};

static const struct {
	const char *allow, *deny, *to;
	bool allowed;
	enum reason reason;
	int flags;
} verdicts[] = {
	{ "", "", "a.test", false, REASON_NO_RULE },
	{ "", "", "localhost", false, REASON_NO_RULE },
	{ "", "", "192.0.2.7", false, REASON_NO_RULE },
	{ "a.test:443", "", "a.test:443", true, REASON_RULE },
	{ "a.test:443", "", "a.test:444", false, REASON_NO_RULE },
	{ "*.a.test", "", "x.y.a.test", true, REASON_RULE },
	{ "*.a.test", "", "a.test", false, REASON_NO_RULE },
	{ "x.a.test:443", "*.test", "x.a.test", false, REASON_RULE },
	{ "localhost", "*", "localhost", false, REASON_RULE },
	{ "localhost:443", "", "[::1]", true, REASON_RULE },
	{ "localhost", "", "127.0.0.2", false, REASON_NO_RULE },
	{ "127.0.0.0/8", "", "localhost", true, REASON_RULE },
	{ "127.0.0.0/8", "localhost", "127.0.0.2", false, REASON_RULE },
	{ "*", "", "192.0.2.7", true, REASON_RULE },
	{ "*", "", "192.0.2.7", false, REASON_NO_RULE, OWN },
	{ "*", "", "localhost", false, REASON_NO_RULE },
	{ "*", "", "10.0.0.1", false, REASON_NO_RULE },
	{ "*", "", "169.254.169.254", false, REASON_NO_RULE },
	{ "169.254.169.254", "", "169.254.169.254", true, REASON_RULE },
	{ "10.0.0.0/8", "", "[64:ff9b::10.0.0.1]", false, REASON_NO_RULE },
	{ "", "", "a.test", true, REASON_LEARNED, LEARNING },
	{ "", "", "localhost", true, REASON_LEARNED, LEARNING },
	{ "", "", "10.0.0.1", true, REASON_LEARNED, LEARNING },
	{ "", "", "169.254.169.254", false, REASON_NO_RULE, LEARNING },
	{ "", "a.test", "a.test", false, REASON_RULE, LEARNING },
};

START_TEST(only_what_a_rule_allows_and_none_denies_passes)
{
	struct policy policy = policy_of(verdicts[_i].allow, verdicts[_i].deny);
	policy.learning = verdicts[_i].flags & LEARNING;
	struct destination to = destination_of(verdicts[_i].to);
	struct ruling ruling = policy_judge(&policy, &to, verdicts[_i].flags & OWN);
	ck_assert_int_eq(ruling.allowed, verdicts[_i].allowed);
	ck_assert_int_eq(ruling.reason, verdicts[_i].reason);
	ck_assert_int_eq(ruling.rule != NULL, ruling.reason == REASON_RULE);
	policy_free(&policy);
}
END_TEST

static const char *const disguises[] = { "BAD.test",
	                                 "bad.test.",
	                                 "192.0.2.7.",
	                                 "192.0.519",
	                                 "3221225991",
	                                 "0xc0.0.2.7",
	                                 "0300.0.2.7",
	                                 "[::ffff:192.0.2.7]",
	                                 "[::192.0.2.7]",
	                                 "[::ffff:0:c000:207]",
	                                 "[64:ff9b::c000:207]",
	                                 "[64:ff9b:1::c000:207]",
	                                 "[2002:c000:207::1]",
	                                 "[2001::3fff:fdf8]",
	                                 "127.1",
	                                 "0",
	                                 "[::]",
	                                 "x.localhost",
	                                 "[64:ff9b::7f00:1]" };

START_TEST(no_spelling_gets_past_a_deny_rule)
{
	struct destination to = destination_of(disguises[_i]);
	struct policy open = policy_of("* localhost [::/0]", "");
	struct policy guarded = policy_of("* localhost [::/0]", "bad.test 192.0.2.7 localhost");
	ck_assert(policy_judge(&open, &to, false).allowed);
	ck_assert(!policy_judge(&guarded, &to, false).allowed);
	policy_free(&open);
	policy_free(&guarded);
}
END_TEST

static const struct {
	const char *allow, *deny, *address;
	enum reason reason;
	int flags;
} resolutions[] = {
	{ "a.test", "", "192.0.2.7", REASON_RULE },
	{ "a.test", "", "10.0.0.1", REASON_RULE },
	{ "*.test", "", "fd00::1", REASON_RULE },
	{ "*", "", "10.0.0.1", REASON_PRIVATE },
	{ "* a.test", "", "10.0.0.1", REASON_RULE },
	{ "* 10.0.0.0/8", "", "10.0.0.1", REASON_RULE },
	{ "a.test", "", "127.0.0.1", REASON_ADDRESS_CLASS },
	{ "a.test", "", "0.0.0.0", REASON_ADDRESS_CLASS },
	{ "a.test localhost:80", "", "127.0.0.1", REASON_ADDRESS_CLASS },
	{ "a.test localhost:443", "", "::1", REASON_RULE },
	{ "a.test *", "", "169.254.169.254", REASON_ADDRESS_CLASS },
	{ "a.test", "", "64:ff9b::a9fe:a9fe", REASON_ADDRESS_CLASS },
	{ "a.test", "", "192.0.2.7", REASON_ADDRESS_CLASS, OWN },
	{ "a.test 192.0.2.7", "", "192.0.2.7", REASON_RULE, OWN },
	{ "a.test 10.0.0.1", "10.0.0.0/8", "10.0.0.1", REASON_ADDRESS_DENIED },
	{ "a.test", "192.0.2.7", "2002:c000:207::", REASON_ADDRESS_DENIED },
	{ "", "", "10.0.0.1", REASON_LEARNED, LEARNING },
	{ "*", "", "10.0.0.1", REASON_LEARNED, LEARNING },
	{ "", "", "169.254.169.254", REASON_ADDRESS_CLASS, LEARNING },
};

START_TEST(each_address_of_an_allowed_name_is_judged_again)
{
	struct policy policy = policy_of(resolutions[_i].allow, resolutions[_i].deny);
	policy.learning = resolutions[_i].flags & LEARNING;
	struct destination name = destination_of("a.test");
	struct ruling by_name = policy_judge(&policy, &name, false);
	ck_assert(by_name.allowed);
	struct endpoint to = { address_of(resolutions[_i].address), name.port };
	struct ruling ruling = policy_judge_resolved(&policy, &by_name, &to, resolutions[_i].flags & OWN);
	ck_assert_int_eq(ruling.reason, resolutions[_i].reason);
	ck_assert_int_eq(ruling.allowed, ruling.reason == REASON_RULE || ruling.reason == REASON_LEARNED);
	ck_assert(ruling.allowed || address_equal(&ruling.culprit, &to.address));
	policy_free(&policy);
}
END_TEST

static const struct {
	const char *allow, *deny;
	bool may, learning;
} lookups[] = {
	{ "", "", false },
	{ "b.test localhost 0.0.0.0/0", "", false },
	{ "a.test:65535", "", true },
	{ "*:443", "", true },
	{ "*", "a.test", false },
	{ "a.test", "a.test:1-65534", true },
	{ "a.test", "a.test:1-65535", false },
	{ "a.test:80-90", "*.test:80-84 *:85-90", false },
	{ "a.test:80-90", "*.test:80-84 *:86-90", true },
	{ "a.test:80 *.test:90", "a.test:80", true },
	{ "", "a.test:80", true, true },
	{ "", "*.test", false, true },
};

START_TEST(a_name_is_resolved_only_if_some_port_of_it_is_allowed)
{
	struct policy policy = policy_of(lookups[_i].allow, lookups[_i].deny);
	policy.learning = lookups[_i].learning;
	ck_assert_int_eq(policy_may_resolve(&policy, "a.test"), lookups[_i].may);
	policy_free(&policy);
}
END_TEST

static const struct {
	const char *allow, *deny;
	bool one, any, reaches_out;
} sockets[] = {
	{ "*", "", false, false, true },
	{ "localhost unix:/missing/", "", true, false },
	{ "unix:*", "", true, true },
	{ "unix:*", "*:443", true, true },
	{ "unix:*", "unix:/missing/b", true, false },
	{ "unix:*", "unix:/missing/", false, false },
	{ "unix:*", "*", false, false },
};

START_TEST(an_unknown_path_passes_only_if_every_path_would)
{
	struct policy policy = policy_of(sockets[_i].allow, sockets[_i].deny);
	ck_assert_int_eq(policy_judge_path(&policy, "/missing/a").allowed, sockets[_i].one);
	ck_assert_int_eq(policy_judge_any_path(&policy).allowed, sockets[_i].any);
	ck_assert_int_eq(policy_reaches_out(&policy), sockets[_i].reaches_out);
	policy_free(&policy);
}
END_TEST

START_TEST(a_path_is_followed_as_far_as_it_exists)
{
	char real[PATH_MAX];
	ck_assert_int_eq(chdir("/dev"), 0);
	policy_real_path("/proc/self/cwd/missing/./a/..//b", real);
	ck_assert_str_eq(real, "/dev/missing/b");
	policy_real_path("/proc/self/cwd", real);
	ck_assert_str_eq(real, "/dev/");
	policy_real_path("/missing/../..", real);
	ck_assert_str_eq(real, "/");
}
END_TEST

static const struct {
	const char *loud, *quiet, *to;
	bool is_quiet;
} overlaps[] = {
	{ "localhost:22", "localhost:22-30", "localhost:22", false },
	{ "localhost:22-30", "localhost:22", "localhost:22", true },
	{ "localhost:22", "localhost:22-30", "localhost:23", true },
	{ "a.test:80-90 a.test:85", "a.test", "a.test:88", false },
	{ "a.test", "a.test:80-90 a.test:85", "a.test:88", true },
	{ "a.test:70-81", "a.test:79-99", "a.test:80", false },
	{ "a.test:70-80", "a.test:80-90", "a.test:80", false },
	{ "a.test:80-90", "a.test:70-80", "a.test:80", false },
	{ "*.test:80 *:80 b.test:80", "a.test", "a.test:80", true },
	{ "192.0.2.0/24:80", "192.0.2.0/24:80-90", "192.0.2.7:80", false },
	{ "192.0.2.0/24:80 192.0.2.0/26:80 192.0.2.128/25:80", "192.0.2.0/25", "192.0.2.100:80", true },
};

START_TEST(of_loud_and_quiet_rules_the_closest_host_decides_and_then_the_fewest_ports)
{
	struct policy policy = policy_of(overlaps[_i].quiet, overlaps[_i].loud);
	policy.quiet = policy.allow;
	policy.allow = (struct ruleset){ 0 };
	for (size_t i = 0; i < policy.quiet.count; i++)
		ck_assert_int_eq(ruleset_add(&policy.deny, &policy.quiet.entries[i].rule, &(struct fault){ 0 }), 0);
	policy_seal(&policy);
	struct destination to = destination_of(overlaps[_i].to);
	struct ruling ruling = policy_judge(&policy, &to, false);
	ck_assert_int_eq(policy_is_quiet(&policy, &ruling), overlaps[_i].is_quiet);
	if (to.kind != HOST_NAME) {
		ruling = policy_judge_resolved(&policy, &(struct ruling){ .allowed = true },
		                               &(struct endpoint){ to.address, to.port }, false);
		ck_assert_int_eq(policy_is_quiet(&policy, &ruling), overlaps[_i].is_quiet);
	}
	policy_free(&policy);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, only_what_a_rule_allows_and_none_denies_passes, 0, COUNT(verdicts));
	tcase_add_loop_test(tests, no_spelling_gets_past_a_deny_rule, 0, COUNT(disguises));
	tcase_add_loop_test(tests, each_address_of_an_allowed_name_is_judged_again, 0, COUNT(resolutions));
	tcase_add_loop_test(tests, a_name_is_resolved_only_if_some_port_of_it_is_allowed, 0, COUNT(lookups));
	tcase_add_loop_test(tests, an_unknown_path_passes_only_if_every_path_would, 0, COUNT(sockets));
	tcase_add_loop_test(tests, of_loud_and_quiet_rules_the_closest_host_decides_and_then_the_fewest_ports, 0,
	                    COUNT(overlaps));
	tcase_add_test(tests, a_path_is_followed_as_far_as_it_exists);
}
