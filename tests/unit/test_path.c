#include "common/path.h"
#include "tests/unit/unit.h"

static char out[PATH_MAX];

START_TEST(a_path_is_within_a_folder_only_at_a_slash)
{
	ck_assert(path_is_within("/a/b", "/a") && path_is_within("/a", "/a") && path_is_within("/a", "/") &&
	          path_is_within("/", "/"));
	ck_assert(!path_is_within("/ab", "/a") && !path_is_within("/a", "/a/b") && !path_is_within("/", "/a"));
}
END_TEST

START_TEST(what_lies_below_a_folder_sorts_right_after_it)
{
	static const char *const sorted[] = { "/", "/a", "/a/b", "/a/\xff", "/a\x01", "/a b", "/a.b", "/ab", "/\xff" };
	for (size_t i = 0; i < COUNT(sorted); i++) {
		for (size_t j = 0; j < COUNT(sorted); j++) {
			int order = path_compare(sorted[i], sorted[j]);
			ck_assert((order < 0) == (i < j) && (order > 0) == (i > j));
		}
	}
}
END_TEST

START_TEST(joining_and_parting_undo_each_other)
{
	static const char *const rows[][3] = {
		{ "/", "a", "/a" }, { "/a", "b/c", "/a/b/c" }, { "/a", "", "/a" }, { "/", "", "/" }
	};
	for (size_t i = 0; i < COUNT(rows); i++) {
		ck_assert(path_join(rows[i][0], rows[i][1], out));
		ck_assert_str_eq(out, rows[i][2]);
		ck_assert_str_eq(path_below(out, rows[i][0]), rows[i][1]);
	}
	ck_assert_str_eq(path_parent("/a/b", out), "/a");
	ck_assert_str_eq(path_parent(out, out), "/");
	ck_assert_str_eq(path_parent(out, out), "/");
}
END_TEST

START_TEST(a_path_that_does_not_fit_is_refused)
{
	ck_assert(path_join("/a", repeated("", "b", PATH_MAX - sizeof("/a/"), ""), out));
	ck_assert_uint_eq(strlen(out), PATH_MAX - 1);
	ck_assert(!path_join("/a", repeated("", "b", PATH_MAX - sizeof("/a/") + 1, ""), out));
}
END_TEST

static const char *const simplified[][2] = {
	{ "/", "/" },         { "//a//b/", "/a/b" }, { "/a/./b/.", "/a/b" },           { "/a/b/../c", "/a/c" },
	{ "/../../a", "/a" }, { "/a/..", "/" },      { "/.../..a/.b", "/.../..a/.b" },
};

START_TEST(simplifying_takes_out_dots_and_empty_parts)
{
	snprintf(out, sizeof(out), "%s", simplified[_i][0]);
	ck_assert_str_eq(path_simplify(out), simplified[_i][1]);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_path_is_within_a_folder_only_at_a_slash);
	tcase_add_test(tests, what_lies_below_a_folder_sorts_right_after_it);
	tcase_add_test(tests, joining_and_parting_undo_each_other);
	tcase_add_test(tests, a_path_that_does_not_fit_is_refused);
	tcase_add_loop_test(tests, simplifying_takes_out_dots_and_empty_parts, 0, COUNT(simplified));
}
