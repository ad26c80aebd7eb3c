#include "policy/files/glob.h"
#include "tests/unit/unit.h"

#include <errno.h>

static struct glob *glob;

static const struct {
	const char *pattern, *covered, *other;
} patterns[] = {
	{ "*.pem", "a.pem", "b/a.pem" },
	{ "*.pem", ".a.pem/below", "a.PEM" },
	{ "a?c", "abc", "a/c" },
	{ "[a-c]x", "bx", "dx" },
	{ "[!a]", "b", "a" },
	{ "app/[id]/*", "app/[id]/page", "app/[id]" },
	{ "**/.env", ".env", "a.env" },
	{ "**/.env", "a/.b/.env", "a/.env2" },
	{ "a/**/b/c", "a/b/b/c", "a/b/x/c" },
	{ "**.key", "a/b/c.key", "a/b/key" },
	{ "a**b", "axb", "a/b" },
	{ "./*//./b", "a/b", "b" },
	{ "\\*", "\\a", "*" },
};

START_TEST(a_pattern_covers_its_matches_and_all_below)
{
	ck_assert_int_eq(glob_compile(patterns[_i].pattern, &glob), 0);
	ck_assert(glob_covers(glob, patterns[_i].covered));
	ck_assert(!glob_covers(glob, patterns[_i].other));
}
END_TEST

START_TEST(the_state_is_empty_where_nothing_below_can_match)
{
	ck_assert_int_eq(glob_compile("a/**/b", &glob), 0);
	ck_assert(!glob_step(glob, glob_start(glob), "x", true));
	glob_state in_a = glob_step(glob, glob_start(glob), "a", false);
	ck_assert(glob_step(glob, in_a, "x", true) && !glob_step(glob, in_a, "x", false));
	ck_assert(glob_is_match(glob, glob_step(glob, in_a, "b", false)));
}
END_TEST

START_TEST(a_pattern_has_a_limit_and_cannot_go_up)
{
	ck_assert_int_eq(glob_compile("*/../a", &glob), -EINVAL);
	ck_assert_int_eq(glob_compile(repeated("", "*/", GLOB_PARTS_MAX + 1, ""), &glob), -EINVAL);
	ck_assert_int_eq(glob_compile(repeated("", "*/", GLOB_PARTS_MAX, ""), &glob), 0);
	ck_assert(glob_covers(glob, repeated("", "a/", GLOB_PARTS_MAX, "")));
	ck_assert(!glob_covers(glob, repeated("", "a/", GLOB_PARTS_MAX - 1, "")));
}
END_TEST

START_TEST(a_pattern_that_would_make_a_matcher_backtrack_gets_an_answer)
{
	ck_assert_int_eq(glob_compile(repeated("", "**/a/", 30, "b"), &glob), 0);
	ck_assert(!glob_covers(glob, repeated("", "a/", 2000, "c")));
	ck_assert(glob_covers(glob, repeated("", "a/", 2000, "b")));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_pattern_covers_its_matches_and_all_below, 0, COUNT(patterns));
	tcase_add_test(tests, the_state_is_empty_where_nothing_below_can_match);
	tcase_add_test(tests, a_pattern_has_a_limit_and_cannot_go_up);
	tcase_add_test(tests, a_pattern_that_would_make_a_matcher_backtrack_gets_an_answer);
}
