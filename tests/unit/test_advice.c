#include "policy/files/advice.h"
#include "tests/unit/unit.h"

static const struct {
	const char *path;
	bool needs_folder;
	const char *advice;
} writes[] = {
	{ "/h/a/b", false, "/h/a/b" },
	{ "/h/a/b", true, "/h/a" },
	{ "/h/.npm/_cacache/tmp/x", true, "/h/.npm" },
	{ "/h/.npmrc", false, "/h/.npmrc" },
	{ "/h/.cargo/registry/index/x", false, "/h/.cargo/registry" },
	{ "/h/.cargo/config.toml", false, "/h/.cargo/config.toml" },
	{ "/h/.cache/pip/http/x", false, "/h/.cache/pip" },
	{ "/h/.cache/pip", true, "/h/.cache" },
	{ "/h/.cargo", false, "/h/.cargo/registry" },
	{ "/h/.m2", false, "/h/.m2/repository" },
	{ "/h/.local/share", false, "/h/.local/share" },
	{ "/other/.npm/x", false, "/other/.npm/x" },
};

START_TEST(the_advice_is_the_path_its_folder_or_its_cache)
{
	char out[PATH_MAX];
	ck_assert_str_eq(advice_for_write("/h", writes[_i].path, writes[_i].needs_folder, out), writes[_i].advice);
}
END_TEST

START_TEST(without_a_home_nothing_is_a_cache)
{
	ck_assert(advice_is_cache("/h", "/h/.npm") && !advice_is_cache(NULL, "/h/.npm"));
}
END_TEST

START_TEST(only_a_runtimes_own_files_are_needless)
{
	ck_assert(advice_is_needless("/lib/__pycache__") && advice_is_needless("/lib/__pycache__/a.pyc"));
	ck_assert(advice_is_needless("/tmp/hsperfdata_a/1"));
	ck_assert(!advice_is_needless("/lib/a.py") && !advice_is_needless("/h/tmp/hsperfdata_a"));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_advice_is_the_path_its_folder_or_its_cache, 0, COUNT(writes));
	tcase_add_test(tests, without_a_home_nothing_is_a_cache);
	tcase_add_test(tests, only_a_runtimes_own_files_are_needless);
}
