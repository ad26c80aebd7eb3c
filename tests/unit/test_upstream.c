#include "policy/upstream.h"
#include "tests/unit/unit.h"

#define BASIC(text) "Proxy-Authorization: Basic " text "\r\n"

static struct upstream upstream;
static struct fault fault;

static const struct {
	const char *url, *at, *authorization;
} urls[] = {
	{ "p.test", "p.test:80", "" },
	{ " HTTP://P.test:3128/ ", "p.test:3128", "" },
	{ "http://[fd00::1]:8080", "[fd00::1]:8080", "" },
	{ "a:b@p.test", "p.test:80", BASIC("YTpi") },
	{ "a:bc@p.test", "p.test:80", BASIC("YTpiYw==") },
	{ "a:bcd@p.test", "p.test:80", BASIC("YTpiY2Q=") },
	{ "a@p.test", "p.test:80", BASIC("YTo=") },
	{ "a:%40@p.test", "p.test:80", BASIC("YTpA") },
	{ "a:@@p.test", "p.test:80", BASIC("YTpA") },
	{ "a:%@p.test", "p.test:80", BASIC("YTol") },
	{ "a:%0d%0A%00%ff@p.test", "p.test:80", BASIC("YToNCgD/") },
};

START_TEST(a_url_gives_the_proxy_and_its_credentials_in_base64)
{
	ck_assert_int_eq(upstream_parse(bytes_of(urls[_i].url), &upstream.plain, &fault), 0);
	ck_assert_str_eq(spelling_of(&upstream.plain.at), urls[_i].at);
	ck_assert_str_eq(upstream.plain.authorization, urls[_i].authorization);
}
END_TEST

static const char *const bad_urls[] = { "",           "https://me:secret@p.test", "me:secret",
	                                "me:secret@", "me:secret@p.test:0",       "me:secret@p.test/a" };

START_TEST(a_bad_url_is_refused_without_repeating_the_password)
{
	ck_assert_int_lt(upstream_parse(bytes_of(bad_urls[_i]), &upstream.plain, &fault), 0);
	ck_assert_ptr_null(strstr(fault.cause, "secret"));
	assert_holds(fault.remedy, "http://HOST:PORT");
}
END_TEST

START_TEST(credentials_have_a_limit)
{
	ck_assert_int_eq(upstream_parse(bytes_of(repeated("", "a", UPSTREAM_CREDENTIALS_MAX - 1, "@p")),
	                                &upstream.plain, &fault),
	                 0);
	ck_assert_uint_eq(strlen(upstream.plain.authorization), sizeof(upstream.plain.authorization) - 1);
	ck_assert_int_lt(upstream_parse(bytes_of(repeated("", "a", UPSTREAM_CREDENTIALS_MAX + 1, "@p")),
	                                &upstream.plain, &fault),
	                 0);
}
END_TEST

static const struct {
	const char *list, *to;
	bool is_direct;
} bypasses[] = {
	{ "", "a.test", false },
	{ "", "localhost", true },
	{ "", "127.0.0.2", true },
	{ "*", "192.0.2.7", true },
	{ "a.test", "x.a.test", true },
	{ "a.test", "xa.test", false },
	{ ".a.test", "a.test", true },
	{ "*.A.test", "x.a.test", true },
	{ "a.test:80", "a.test:80", true },
	{ "a.test:80", "a.test:81", false },
	{ "<local>,, 10.0.0.0/8", "10.1.2.3", true },
	{ "10.0.0.0/8", "11.1.2.3", false },
};

START_TEST(only_the_loopback_and_the_no_proxy_list_go_directly)
{
	upstream.tunnels.at = destination_of("p.test");
	ck_assert_int_eq(upstream_add_bypass(&upstream, bytes_of(bypasses[_i].list), &fault), 0);
	ruleset_seal(&upstream.bypass);
	struct destination to = destination_of(bypasses[_i].to);
	ck_assert_ptr_eq(upstream_for(&upstream, &to, false), bypasses[_i].is_direct ? NULL : &upstream.tunnels);
	ruleset_free(&upstream.bypass);
}
END_TEST

START_TEST(each_proxy_stands_in_for_a_missing_one)
{
	struct destination to = destination_of("a.test");
	ck_assert_ptr_null(upstream_for(&upstream, &to, true));
	upstream.plain.at = destination_of("p.test");
	ck_assert_ptr_eq(upstream_for(&upstream, &to, false), &upstream.plain);
	upstream.tunnels.at = destination_of("q.test");
	ck_assert_ptr_eq(upstream_for(&upstream, &to, false), &upstream.tunnels);
	ck_assert_ptr_eq(upstream_for(&upstream, &to, true), &upstream.plain);
	upstream.plain.at.port = 0;
	ck_assert_ptr_eq(upstream_for(&upstream, &to, true), &upstream.tunnels);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_url_gives_the_proxy_and_its_credentials_in_base64, 0, COUNT(urls));
	tcase_add_loop_test(tests, a_bad_url_is_refused_without_repeating_the_password, 0, COUNT(bad_urls));
	tcase_add_test(tests, credentials_have_a_limit);
	tcase_add_loop_test(tests, only_the_loopback_and_the_no_proxy_list_go_directly, 0, COUNT(bypasses));
	tcase_add_test(tests, each_proxy_stands_in_for_a_missing_one);
}
