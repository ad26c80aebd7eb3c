#include "tests/unit/unit.h"

static struct rule rule;
static struct rule_strings strings;
static struct fault fault;

static int parse(const char *text)
{
	return rule_parse(bytes_of(text), &rule, &strings, &fault);
}

static const struct {
	const char *written, *canonical;
	enum rule_kind kind;
	unsigned low, high;
} rules[] = {
	{ "localhost", "localhost", RULE_LOCALHOST, 0, 65535 },
	{ " LocalHost.:5432\r\n", "localhost:5432", RULE_LOCALHOST, 5432, 5432 },
	{ "127.0.0.1:32768-60999", "localhost:32768-60999", RULE_LOCALHOST, 32768, 60999 },
	{ "::1", "localhost", RULE_LOCALHOST, 0, 65535 },
	{ "[::1]:80", "localhost:80", RULE_LOCALHOST, 80, 80 },
	{ "127.0.0.1/32", "localhost", RULE_LOCALHOST, 0, 65535 },
	{ "[::1/128]:80", "localhost:80", RULE_LOCALHOST, 80, 80 },
	{ "app.localhost:80", "localhost:80", RULE_LOCALHOST, 80, 80 },
	{ "Example.COM.", "example.com", RULE_NAME, 0, 65535 },
	{ "my_db:5432-5432", "my_db:5432", RULE_NAME, 5432, 5432 },
	{ "unix.:80", "unix.:80", RULE_NAME, 80, 80 },
	{ "1-2.", "1-2.", RULE_NAME, 0, 65535 },
	{ "*.Example.com:1-65535", "*.example.com:1-65535", RULE_BELOW, 1, 65535 },
	{ "*", "*", RULE_ANY, 0, 65535 },
	{ "*:443", "*:443", RULE_ANY, 443, 443 },
	{ "192.0.2.7/32:22", "192.0.2.7:22", RULE_NETWORK, 22, 22 },
	{ "10.0.0.0/8", "10.0.0.0/8", RULE_NETWORK, 0, 65535 },
	{ "0.0.0.0/0", "0.0.0.0/0", RULE_NETWORK, 0, 65535 },
	{ "[::ffff:10.0.0.0/104]", "10.0.0.0/8", RULE_NETWORK, 0, 65535 },
	{ "FD00:0::/8", "[fd00::/8]", RULE_NETWORK, 0, 65535 },
	{ "[2001:DB8::1]:443", "[2001:db8::1]:443", RULE_NETWORK, 443, 443 },
	{ "unix:/run/My App.sock", "unix:/run/My App.sock", RULE_UNIX_FILE, 0, 65535 },
	{ "UNIX:/run/app/", "unix:/run/app/", RULE_UNIX_FOLDER, 0, 65535 },
	{ "unix:*", "unix:*", RULE_UNIX_ANY, 0, 65535 },
	{ "UDP:127.0.0.1:8125", "udp:localhost:8125", RULE_LOCALHOST, 8125, 8125 },
	{ "udp:*.Example.com:514-514", "udp:*.example.com:514", RULE_BELOW, 514, 514 },
	{ "udp:[FD00::/8]:53", "udp:[fd00::/8]:53", RULE_NETWORK, 53, 53 },
	{ "udp:udp:53", "udp:udp:53", RULE_NAME, 53, 53 },
	{ "udp:53", "udp:53", RULE_NAME, 53, 53 },
};

START_TEST(a_rule_and_its_canonical_spelling_mean_the_same)
{
	const char *spellings[] = { rules[_i].written, rules[_i].canonical };
	for (size_t i = 0; i < COUNT(spellings); i++) {
		ck_assert_msg(parse(spellings[i]) == 0, "%s", fault.cause);
		ck_assert_str_eq(rule.text, rules[_i].canonical);
		ck_assert_int_eq(rule.kind, rules[_i].kind);
		ck_assert_uint_eq(rule.low, rules[_i].low);
		ck_assert_uint_eq(rule.high, rules[_i].high);
	}
}
END_TEST

static const struct {
	const char *written, *cause, *remedy;
} respellings[] = {
	{ "udp:localhost", "one port", "udp:localhost:8125" },
	{ "udp:localhost:1-2", "one port", "udp:localhost:8125" },
	{ "udp:::1", "one port", "udp:localhost:8125" },
	{ "a.test:514/udp", "starts with udp:", "udp:a.test:514" },
	{ "udp://a.test:514", "URL", "udp:a.test:514" },
	{ "https://example.com/a", "URL", "example.com:443" },
	{ "http://example.com?a", "URL", "example.com:80" },
	{ "postgres://me:secret@db:5432/app", "'postgres://db:5432'", "db:5432" },
	{ "ssh://git@example.com/a.git", "URL", "example.com:22" },
	{ "ssh://git@example.com:team/a.git", "URL", "example.com:22" },
	{ "http://unix/", "URL", "unix.:80" },
	{ "unix:80", "final dot", "unix.:80" },
	{ "git@example.com:team/a.git", "no user or path", "example.com:22" },
	{ "git@example.com:42/a.git", "no user or path", "example.com:22" },
	{ "git@[fd00::1]:a", "no user or path", "[fd00::1]:22" },
	{ "git@unix:a", "no user or path", "unix.:22" },
	{ "me@example.com", "no user or path", "example.com:22" },
	{ "me@example.com:2222", "no user or path", "example.com:2222" },
	{ "me:secret@db:5432/app", "'...@db:5432/app'", "db:5432" },
	{ "example.com:team/a", "no path", "example.com:22" },
	{ "db:5432/app", "no path", "db:5432" },
	{ "db:5432\u00a0", "no-break space", "db:5432" },
	{ "\u00a0unix:/a", "no-break space", "unix:/a" },
	{ "exam\u200bple.com", "zero-width", "example.com" },
	{ "\u201cdb:80\u201390\u201d", "curly quote", "db:80-90" },
	{ "5432", "needs a host", "localhost:5432" },
	{ ":80-90", "needs a host", "localhost:80-90" },
	{ "db:90-80", "backwards", "db:80-90" },
	{ ".example.com:443", "start with a dot", "*.example.com:443" },
	{ "/run/app.sock", "prefix", "unix:/run/app.sock" },
	{ "10.1.2.3/8:22", "beyond its prefix", "10.0.0.0/8:22" },
	{ "[fd00::1/8]:22", "beyond its prefix", "[fd00::/8]:22" },
	{ "10.1:22", "four decimal", "10.0.0.1:22" },
	{ "010.0.0.1", "four decimal", "8.0.0.1" },
	{ "0x7f000001:80", "four decimal", "localhost:80" },
	{ "::1:5432", "brackets", "[::1]:5432" },
};

START_TEST(a_near_miss_is_refused_with_a_spelling_that_works)
{
	ck_assert_int_lt(parse(respellings[_i].written), 0);
	assert_holds(fault.cause, respellings[_i].cause);
	ck_assert_str_eq(fault.remedy, respellings[_i].remedy);
	ck_assert_int_eq(parse(respellings[_i].remedy), 0);
}
END_TEST

static const struct {
	const char *written, *cause, *remedy;
} refusals[] = {
	{ " ", "empty", "localhost:5432" },
	{ "a\nb", "control character", "one rule at a time" },
	{ "unix:/a\x7f", "control character", "one rule at a time" },
	{ "a.test,b.test", "comma", "one rule at a time" },
	{ "a.test b.test", "blank", "one rule at a time" },
	{ "bücher.test", "not ASCII", "xn--" },
	{ "db:0", "1 to 65535", "db:443" },
	{ "db:65536", "1 to 65535", "db:443" },
	{ "db:", "1 to 65535", "db for every port" },
	{ "db:*", "1 to 65535", "db for every port" },
	{ "db:80-", "1 to 65535", "db:8000-8099" },
	{ "a.*.test", "wildcard", "*.example.com" },
	{ "*example.com", "wildcard", "*.example.com" },
	{ "10.*", "wildcard", "10.0.0.0/8" },
	{ "*.10.0.0.1", "never covers an address", "10.0.0.0/8" },
	{ "example.com/path", "no path", "the host alone" },
	{ "10.0.0.0/33", "prefix length", "10.0.0.0/8" },
	{ "[fd00::/129]", "prefix length", "[fd00::/8]" },
	{ "[fd00::/8", "bracket", "[fd00::/8]:443" },
	{ "example.com..", "no host name", "example.com:443" },
	{ "256.0.0.1", "no host name", "10.0.0.0/8" },
	{ "unix:app.sock", "full path", "unix:/run/app.sock" },
	{ "unix:/run/*.sock", "no patterns", "unix:/run/app/" },
};

START_TEST(anything_else_is_refused_with_its_cause_and_an_example)
{
	ck_assert_int_lt(parse(refusals[_i].written), 0);
	assert_holds(fault.cause, refusals[_i].cause);
	assert_holds(fault.remedy, refusals[_i].remedy);
}
END_TEST

START_TEST(a_path_may_be_as_long_as_the_kernel_takes)
{
	ck_assert_int_eq(parse(repeated("unix:/", "a", PATH_MAX - 2, "")), 0);
	ck_assert_int_lt(parse(repeated("unix:/", "a", PATH_MAX - 1, "")), 0);
	assert_holds(fault.cause, "too long");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_rule_and_its_canonical_spelling_mean_the_same, 0, COUNT(rules));
	tcase_add_loop_test(tests, a_near_miss_is_refused_with_a_spelling_that_works, 0, COUNT(respellings));
	tcase_add_loop_test(tests, anything_else_is_refused_with_its_cause_and_an_example, 0, COUNT(refusals));
	tcase_add_test(tests, a_path_may_be_as_long_as_the_kernel_takes);
}
