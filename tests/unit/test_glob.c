#include "policy/files/glob.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fnmatch.h>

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

static void random_text(const char *letters, char out[8])
{
	for (unsigned length = 1 + random_below(7); length > 0; length--)
		*out++ = letters[random_below((unsigned)strlen(letters))];
	*out = '\0';
}

START_TEST(a_sketch_never_rules_out_a_match)
{
	size_t matches = 0, ruled_out = 0;
	for (size_t round = 0; round < 200000; round++) {
		char part[8], name[8];
		free(glob);
		glob = NULL;
		random_text("aab**?[]!-\\", part);
		random_text("aaab[]-\\", name);
		const char *tried = round % 8 ? name : part;
		if (strncmp(part, "**", 2) == 0 || glob_compile(part, &glob) < 0)
			continue;
		bool is_match = strcmp(part, tried) == 0 || fnmatch(part, tried, FNM_NOESCAPE) == 0;
		bool may_match = glob_may_take(glob, glob_start(glob), glob_sketch_of(tried));
		if (is_match != glob_covers(glob, tried) || (is_match && !may_match))
			ck_abort_msg("%s and %s", part, tried);
		matches += is_match;
		ruled_out += !may_match;
	}
	ck_assert(matches && ruled_out);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_sketch_never_rules_out_a_match);
	tcase_add_loop_test(tests, a_pattern_covers_its_matches_and_all_below, 0, COUNT(patterns));
	tcase_add_test(tests, the_state_is_empty_where_nothing_below_can_match);
	tcase_add_test(tests, a_pattern_has_a_limit_and_cannot_go_up);
	tcase_add_test(tests, a_pattern_that_would_make_a_matcher_backtrack_gets_an_answer);
}
