#include "policy/verdict.h"
#include "tests/unit/unit.h"

enum {
	UNUSED_PORT = 81,
	PUBLISHED_PORT = 3000,
};

static const char HOSTS[] = "127.0.0.1 localhost app.test\n127.0.1.1 box\n192.0.2.7 listed.test twin.test\n";
static const struct resolver_config OFFICE = { .search = { "corp.test" }, .search_count = 1, .ndots = 1 };

static bool is_own_address(const void *machine, const struct address *address)
{
	return address_equal(address, &(struct address)ADDRESS_V4(192, 0, 2, 1));
}

static bool port_is_unused(const void *machine, const struct destination *to)
{
	return to->port == UNUSED_PORT;
}

static const struct {
	const char *allow, *deny, *to;
	size_t action;
	const char *subject, *rule;
	enum resolution resolution;
	const char *found, *spelling;
} cases[] = {
	{ "localhost:80", "", "127.0.0.1:80", VERDICT_ALLOW, "localhost:80", "localhost:80" },
	{ "", "", "localhost:80", VERDICT_DENY, "localhost:80", "" },
	/* A port on which nothing listens, or only jaild itself, is down and not denied. */
	{ "", "localhost", "localhost:81", VERDICT_REFUSE, "localhost:81", "" },
	{ "localhost", "", "localhost:81", VERDICT_ALLOW, "localhost:81", "localhost" },
	{ "localhost", "", "localhost:3000", VERDICT_REFUSE, "localhost:3000", "" },
	/* /etc/hosts gives an address and its names one verdict. */
	{ "localhost", "", "app.test:80", VERDICT_ALLOW, "localhost:80", "localhost" },
	{ "localhost", "app.test", "app.test:80", VERDICT_DENY, "app.test:80", "app.test" },
	{ "", "", "box:80", VERDICT_DENY, "127.0.1.1:80", "" },
	{ "twin.test", "", "192.0.2.7:80", VERDICT_ALLOW, "twin.test:80", "twin.test" },
	{ "listed.test", "twin.test", "192.0.2.7:80", VERDICT_DENY, "twin.test:80", "twin.test" },
	{ "* 192.0.2.7", "", "192.0.2.7:80", VERDICT_ALLOW, "192.0.2.7:80", "192.0.2.7" },
	{ "listed.test", "", "listed.test:80", VERDICT_ALLOW, "listed.test:80", "listed.test", RESOLUTION_ON_CALL },
	/* Only a name that may be allowed is looked up. */
	{ "a.test", "", "a.test:80", VERDICT_LOOK_UP, "a.test:80", "a.test", RESOLUTION_ON_CALL },
	{ "a.test", "", "b.test:80", VERDICT_DENY, "b.test:80", "", RESOLUTION_ON_CALL },
	{ "db.corp.test", "", "db:80", VERDICT_LOOK_UP, "db:80", "", RESOLUTION_ON_CALL },
	/* Its addresses and its full spelling are then judged too. */
	{ "a.test", "", "a.test:80", VERDICT_ALLOW, "a.test:80", "a.test", RESOLUTION_FOUND, "192.0.2.9", "a.test" },
	{ "a.test", "", "a.test:80", VERDICT_DENY, "a.test:80", "", RESOLUTION_FOUND, "192.0.2.1", "a.test" },
	{ "db.corp.test", "", "db:80", VERDICT_ALLOW, "db:80", "db.corp.test", RESOLUTION_FOUND, "10.0.0.1",
	  "db.corp.test" },
	{ "db", "db.corp.test", "db:80", VERDICT_DENY, "db:80", "db.corp.test", RESOLUTION_FAILED },
};

START_TEST(a_verdict_follows_from_the_rules_and_the_facts_and_outlives_them)
{
	static struct upstream upstream;
	static struct publications published = { 1, { { { ADDRESS_V4(127, 0, 0, 1), PUBLISHED_PORT } } } };
	static struct verdict verdict;
	struct hosts hosts;
	ck_assert_int_eq(hosts_load(&hosts, file_of(HOSTS), &(struct fault){ 0 }), 0);
	struct verdict_facts facts = { &hosts, &upstream, NULL, is_own_address, &OFFICE, &published, port_is_unused };
	struct verdict_request request = { .to = destination_of(cases[_i].to),
		                           .resolution = cases[_i].resolution,
		                           .spelling = cases[_i].spelling };
	if (cases[_i].found)
		request.addresses = (struct address_list){ 1, { address_of(cases[_i].found) } };
	struct policy policy = policy_of(cases[_i].allow, cases[_i].deny);
	verdict_reach(&policy, &request, &facts, &verdict);
	policy_free(&policy);
	hosts_free(&hosts);
	ck_assert_uint_eq(verdict.action, cases[_i].action);
	ck_assert_str_eq(spelling_of(&verdict.to), cases[_i].subject);
	ck_assert_str_eq(verdict.rule, cases[_i].rule);
	ck_assert(verdict.action != VERDICT_ALLOW || verdict.addresses.count > 0);
}
END_TEST

static const struct {
	const char *allow, *deny;
	struct verdict_request request;
	unsigned action;
	enum reason reason;
} sockets[] = {
	{ "unix:/missing/", "", { "/missing/a" }, VERDICT_ALLOW, REASON_RULE },
	{ "unix:/missing/", "", { "/missing/a", .path_is_foreign = true }, VERDICT_DENY, REASON_FOREIGN_PATH },
	{ "unixgram:*", "", { "/missing/a" }, VERDICT_DENY, REASON_NO_RULE },
	{ "unixgram:*", "", { "/missing/a", .is_datagram = true }, VERDICT_ALLOW, REASON_RULE },
	{ "unixgram:*", "unix:/missing/b", { "" }, VERDICT_DENY, REASON_RULE },
	{ "unix:*", "", { "/run/nscd/socket" }, VERDICT_REFUSE, REASON_LIBC },
	{ "", "", { "/var/lib/sss/pipes/nss" }, VERDICT_REFUSE, REASON_LIBC },
	{ "unix:*", "", { "/var/lib/sss/pipes/nss" }, VERDICT_ALLOW, REASON_RULE },
};

START_TEST(a_unix_socket_is_judged_by_its_path_and_its_kind)
{
	static struct verdict verdict;
	struct policy policy = policy_of(sockets[_i].allow, sockets[_i].deny);
	verdict_reach(&policy, &sockets[_i].request, &(struct verdict_facts){ 0 }, &verdict);
	policy_free(&policy);
	ck_assert_uint_eq(verdict.action, sockets[_i].action);
	ck_assert_uint_eq(verdict.reason, sockets[_i].reason);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_verdict_follows_from_the_rules_and_the_facts_and_outlives_them, 0, COUNT(cases));
	tcase_add_loop_test(tests, a_unix_socket_is_judged_by_its_path_and_its_kind, 0, COUNT(sockets));
}
