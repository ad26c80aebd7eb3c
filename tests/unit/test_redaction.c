#include "policy/files/redaction.h"
#include "tests/unit/unit.h"

#define WORDS "auth token password"

static const struct {
	const char *text, *left; /* NULL if all is left */
	bool is_script;
} cases[] = {
	{ "" },
	{ "init-author-name=Ann\ninit.author=Ann\nregistry=https://auth.a.test/\nauth-type=legacy\n" },
	{ "//a.test/:_authToken=${NPM_TOKEN}\nurl=https://${A}:${B}@a.test\nb=ssh://git@a.test/c" },
	{ "a=1\r\n//a.test:8080/:_authToken=x\r\nb=2\r\n", "a=1\r\nb=2\r\n" },
	{ "# _password = x", "" },
	{ "index-url = https://me:p@ss@a.test/x https://token@b.test", "index-url = https://a.test/x https://b.test" },
	{ "a.test:\n  oauth_token: x\n  user: me\n", "a.test:\n  user: me\n" },
	{ "a:\n  token: |\n    x\n    y\n  b: 1\n", "a:\n  b: 1\n" },
	{ "password=x\\\ny\nb=1\n", "b=1\n" },
	{ "registry = { url = \"a\", token = \"x\" }\n", "" },
	{ "\theader = Authorization: Basic x\n", "" },
	{ "if [ \"$TOKEN\" = a ]; then\n export TOKEN=\"x-1\"\nfi\n",
	  "if [ \"$TOKEN\" = a ]; then\n export TOKEN=\"\"\nfi\n", true },
};

START_TEST(secrets_go_and_the_rest_stays)
{
	AUTO_FREE char *left = redaction_make(cases[_i].text, WORDS, cases[_i].is_script, NULL, NULL);
	ck_assert_str_eq(left, cases[_i].left ?: cases[_i].text);
}
END_TEST

static bool keep(void *owner, struct bytes secret)
{
	return bytes_is(secret, "x");
}

START_TEST(a_secret_is_kept_only_on_a_line_that_has_no_other)
{
	const char *kept = "//a.test:1/:_authToken=x\r\n  token: x\ntoken = \"x\"\n";
	const char *text = repeated(kept, "token=y\npassword=y token=x\ntoken=x y\ntoken=x\\\ntoken=x\n", 1, "");
	AUTO_FREE char *left = redaction_make(text, WORDS, false, keep, NULL);
	ck_assert_str_eq(left, kept);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, secrets_go_and_the_rest_stays, 0, COUNT(cases));
	tcase_add_test(tests, a_secret_is_kept_only_on_a_line_that_has_no_other);
}
