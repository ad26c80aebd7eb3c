#include "common/text.h"
#include "tests/unit/unit.h"

START_TEST(bytes_outside_printable_ascii_are_escaped)
{
	char out[64];
	ck_assert_str_eq(text_escape("a ~\x1b[2J\r\n\x7f\xff", out, sizeof(out)), "a ~\\x1b[2J\\x0d\\x0a\\x7f\\xff");
}
END_TEST

START_TEST(a_cut_never_splits_an_escape)
{
	for (size_t size = 1; size <= 13; size++) {
		AUTO_FREE char *out = malloc(size);
		ck_assert_uint_eq(strlen(text_escape("\1\2\3", out, size)), (size - 1) / 4 * 4);
	}
}
END_TEST

static const struct {
	const char *typed, *best;
	size_t distance;
	bool is_close;
} typos[] = {
	{ "ALLOW", "allow", 0, true }, { "alow", "allow", 1, true },    { "publsih", "publish", 2, true },
	{ "dexy", "deny", 1, true },   { "zzzzzzy", "deny", 6, false },
};

START_TEST(the_nearest_word_is_offered_only_if_it_is_close)
{
	struct nearest nearest = { .to = typos[_i].typed };
	nearest_consider(&nearest, "allow");
	nearest_consider(&nearest, "deny");
	nearest_consider(&nearest, "publish");
	ck_assert_str_eq(nearest.best, typos[_i].best);
	ck_assert_uint_eq(nearest.distance, typos[_i].distance);
	ck_assert_int_eq(nearest_is_close(&nearest), typos[_i].is_close);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, bytes_outside_printable_ascii_are_escaped);
	tcase_add_test(tests, a_cut_never_splits_an_escape);
	tcase_add_loop_test(tests, the_nearest_word_is_offered_only_if_it_is_close, 0, COUNT(typos));
}
