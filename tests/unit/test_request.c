#include "policy/explain.h"
#include "policy/request_verdict.h"
#include "policy/settings.h"
#include "tests/unit/unit.h"

/* Request rules hold blanks, so these are separated by bars. */
static struct policy policy_for_requests(const char *allow, const char *deny)
{
	struct policy policy = { 0 };
	struct fault fault;
	for (struct bytes rest = bytes_of(allow), rule; bytes_word(&rest, "|", &rule);)
		ck_assert_msg(policy_add(&policy.allow, rule, &fault) == 0, "%s", fault.cause);
	for (struct bytes rest = bytes_of(deny), rule; bytes_word(&rest, "|", &rule);)
		ck_assert_msg(policy_add(&policy.deny, rule, &fault) == 0, "%s", fault.cause);
	policy_seal(&policy);
	return policy;
}

static const char *const spellings[][2] = {
	{ "a.test", "* a.test" },
	{ "post, get  A.test:443/**", "GET,POST a.test" },
	{ "FETCH https://a.test/X/*", "FETCH a.test/X/*" },
	{ "GET http://localhost/", "GET localhost:80/" },
	{ "* *", "* *" },
	{ "PUT *.a.test:1-65535/a%20b", "PUT *.a.test:1-65535/a%20b" },
	{ "GET [2001:db8::1]/a", "GET [2001:db8::1]/a" },
	{ "GET get.", "GET get." },
	{ "GET", NULL },
	{ "GOT a.test", NULL },
	{ "GET POST a.test", NULL },
	{ "GET /a", NULL },
	{ "GET a.test/a?b", NULL },
	{ "GET a.test/a b", NULL },
	{ "GET a.test/{a,b}", NULL },
	{ "GET unix:/run/a", NULL },
};

START_TEST(a_rule_has_one_spelling)
{
	struct rule rule;
	struct rule_strings strings;
	struct fault fault;
	int result = rule_parse_request(bytes_of(spellings[_i][0]), &rule, &strings, &fault);
	ck_assert_pstr_eq(result == 0 ? rule.text : NULL, spellings[_i][1]);
	if (result == 0)
		ck_assert_int_eq(rule_parse_canonical(spellings[_i][1], &rule, &strings, &fault), 0);
}
END_TEST

enum {
	BODY = 1,
	UPGRADE,
	OVERRIDE,
	FORM,
};

static const struct {
	const char *allow, *deny, *method, *target;
	bool is_allowed;
	int with;
} cases[] = {
	{ "FETCH a.test", "", "GET", "/a?b=../c", true },
	{ "FETCH a.test", "", "HEAD", "/@scope%2Fname", true },
	{ "FETCH a.test", "", "GET", "/a", false, BODY },
	{ "FETCH a.test", "", "GET", "/a", false, UPGRADE },
	{ "FETCH a.test", "", "GET", "/a", false, OVERRIDE },
	{ "FETCH a.test", "", "get", "/a", false },
	{ "FETCH a.test", "", "FETCH", "/a", false },
	{ "FETCH a.test", "", "POST", "/a.git/git-upload-pack", true, BODY },
	{ "FETCH a.test", "", "POST", "/-/npm/v1/security/advisories/bulk", true, BODY },
	{ "FETCH a.test", "", "POST", "/a.git/git-receive-pack", false, BODY },
	{ "FETCH a.test", "", "POST", "/upload.php/git-upload-pack", false, FORM },
	{ "FETCH a.test", "", "POST", "/a.git/git-receive-pack?/git-upload-pack", false, BODY },
	{ "FETCH a.test", "", "POST", "/upload;/git-upload-pack", false, BODY },
	{ "FETCH a.test", "", "POST", "/upload%2Fgit-upload-pack", false, BODY },
	{ "FETCH a.test", "", "GET", "/a.git/info/refs?service=git-receive-pack", false },
	{ "FETCH a.test|a.test|*", "", "PUT", "/a", false },
	{ "FETCH a.test|* a.test", "", "BREW", "/a", true },
	{ "GET a.test/a/**", "", "GET", "/a", true },
	{ "GET a.test/a/**", "", "GET", "/%61/b/c", true },
	{ "GET a.test/a/**", "", "GET", "/ab", false },
	{ "GET a.test/a/**", "", "GET", "/A/b", false },
	{ "GET a.test/a/**", "", "GET", "/a/../b", false },
	{ "GET a.test/a/**", "", "GET", "/a/%2e%2E/b", false },
	{ "GET a.test/a/**", "", "GET", "/a/..%2Fb", false },
	{ "GET a.test/a/**", "", "GET", "/a/..;/b", false },
	{ "GET a.test/a/**", "", "GET", "/a/%252e%252e/b", false },
	{ "GET a.test/a/**", "", "GET", "/a/..%5Cb", false },
	{ "GET a.test/a/**", "", "GET", "/a/%00", false },
	{ "GET a.test/a/*", "", "GET", "/a/b/c", false },
	{ "GET a.test/a", "", "GET", "/a/b", false },
	{ "GET a.test/**/*.tgz", "", "GET", "/b.tgz", true },
	{ "GET a.test/%2A", "", "GET", "/b", false },
	{ "a.test", "POST a.test/admin", "POST", "/administer", true },
	{ "a.test", "POST a.test/admin", "GET", "/admin", true },
	{ "a.test", "POST a.test/admin", "POST", "/ADMIN/a", false },
	{ "a.test", "POST a.test/admin", "POST", "//admin;a", false },
	{ "a.test", "POST a.test/admin", "post", "/admin", false },
	{ "a.test", "POST a.test/admin", "GET", "/admin", false, OVERRIDE },
	{ "a.test", "POST a.test/admin/", "POST", "/admin", false },
	{ "* a.test", "WRITE *.test/*/b", "PUT", "/a%2Fa/b", false },
	{ "a.test", "WRITE *", "GET", "/a", true },
};

START_TEST(a_request_is_judged_as_a_server_could_read_it)
{
	struct policy policy = policy_for_requests(cases[_i].allow, cases[_i].deny);
	struct destination to = destination_of("a.test");
	char room[REQUEST_PATH_MAX];
	int with = cases[_i].with;
	struct request_head head = { bytes_of(cases[_i].method),
		                     bytes_of(cases[_i].target),
		                     with == BODY || with == FORM,
		                     with == UPGRADE,
		                     with == OVERRIDE,
		                     .content_type = bytes_of(with == FORM ? "multipart/form-data"
		                                              : strstr(cases[_i].target, "npm")
		                                                      ? "application/json; a=b"
		                                                      : "application/x-git-upload-pack-request") };
	struct http_request request = request_of(&head, room);
	ck_assert(policy_judge(&policy, &to, false).allowed);
	ck_assert(request_rules_apply(&policy, &(struct request_site){ &to }));
	ck_assert_int_eq(request_judge(&policy, &(struct request_site){ &to }, &request).allowed, cases[_i].is_allowed);
	policy_free(&policy);
}
END_TEST

static const struct {
	const char *rule, *dialled, *spelling, *address;
	bool applies, opens;
} sites[] = {
	{ "GET a.test", "a.test:443", NULL, NULL, true, true },
	{ "GET a.test", "a.test:80", NULL, NULL, true, false },
	{ "GET a.test", "a.test:22", NULL, NULL, false, false },
	{ "GET a.test:8443", "a.test:80", NULL, NULL, false, false },
	{ "GET *", "localhost:443", NULL, NULL, false, false },
	{ "GET db.corp.test", "db:443", "db.corp.test", NULL, true, false },
	{ "GET db", "db.corp.test:443", NULL, NULL, true, false },
	{ "GET localhost", "a.test:443", NULL, "127.0.0.1", true, false },
	{ "GET 192.0.2.7", "a.test:443", NULL, "192.0.2.7", true, false },
};

START_TEST(a_rule_applies_by_every_name_and_opens_only_its_own_ports)
{
	static const struct resolver_config office = { .search = { "corp.test" }, .search_count = 1 };
	struct policy allowing = policy_for_requests(sites[_i].rule, ""),
	              denying = policy_for_requests("*", sites[_i].rule);
	struct destination to = destination_of(sites[_i].dialled);
	struct address_list addresses = { 1, { address_of(sites[_i].address ?: "192.0.2.1") } };
	struct request_site site = { &to, sites[_i].spelling, &addresses, &office };
	ck_assert_int_eq(request_rules_apply(&allowing, &site), sites[_i].applies);
	ck_assert_int_eq(request_rules_apply(&denying, &site), sites[_i].applies);
	ck_assert_int_eq(policy_judge(&allowing, &to, false).allowed, sites[_i].opens);
	ck_assert_int_eq(policy_judge(&denying, &to, false).allowed, to.kind != HOST_LOCALHOST);
	policy_free(&allowing);
	policy_free(&denying);
}
END_TEST

START_TEST(advice_is_a_rule_for_just_that_path)
{
	struct event event = {
		.reason = REASON_NO_RULE, .subject = "a.test", .port = 443, .method = "PUT", .target = "/a*'\x1b?b"
	};
	ck_assert_str_eq(explain_denial(&event, &(struct policy){ 0 }, (char[ADVICE_MAX]){ "" }),
	                 "to allow it: --allow-request 'PUT a.test/a%2A'\\''%1B'");
}
END_TEST

START_TEST(a_projects_rule_lifts_no_limit_of_the_users)
{
	struct policy policy = policy_for_requests("READ a.test|READ a.test/public/**", "");
	policy.allow.entries[0].rule.is_unasked = true;
	policy.allow.entries[1].rule.is_added = _i;
	struct destination to = destination_of("a.test");
	struct http_request request = request_of(&(struct request_head){ bytes_of("GET"), bytes_of("/private") },
	                                         (char[REQUEST_PATH_MAX]){ "" });
	ck_assert_int_eq(request_judge(&policy, &(struct request_site){ &to }, &request).allowed, _i);
	policy_free(&policy);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_rule_has_one_spelling, 0, COUNT(spellings));
	tcase_add_loop_test(tests, a_request_is_judged_as_a_server_could_read_it, 0, COUNT(cases));
	tcase_add_loop_test(tests, a_rule_applies_by_every_name_and_opens_only_its_own_ports, 0, COUNT(sites));
	tcase_add_loop_test(tests, a_projects_rule_lifts_no_limit_of_the_users, 0, 2);
	tcase_add_test(tests, advice_is_a_rule_for_just_that_path);
}
