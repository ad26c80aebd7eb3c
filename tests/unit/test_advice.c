#include "policy/files/advice.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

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
	{ "/h/.local/share/pnpm/_tmp_1", true, "/h/.local/share/pnpm" },
	{ "/h/.local/share/pnpm/store/v10/a", true, "/h/.local/share/pnpm/store" },
	{ "/h/.local/share/tool", false, "/h/.local/share/tool" },
	/* The home, and what is above it. */
	{ "/h/a", false, "/h/a" },
	{ "/h/a", true, "" },
	{ "/h", false, "" },
	{ "/other", true, "" },
	/* Programs: in the usual places, by the folder's name, and on PATH. */
	{ "/h/.local", false, "" },
	{ "/h/.local/bin/tool", true, "" },
	{ "/h/.local/bin/tool", false, "" },
	{ "/h/.cargo/bin/tool", true, "" },
	{ "/h/.cargo/.package-cache", true, "" },
	{ "/h/.cargo/.package-cache", false, "/h/.cargo/.package-cache" },
	{ "/usr/bin/tool", true, "" },
	{ "/usr/a", true, "" },
	{ "/other/sbin/tool", true, "" },
	{ "/other/binder/tool", true, "/other/binder" },
	{ "/kit/tools/a", true, "" },
	{ "/kit/tools/a", false, "" },
	{ "/kit/a", true, "" },
	{ "/kit/data/a", true, "/kit/data" },
	{ "/h/.ivy2/data/a", true, "/h/.ivy2/data" },
	{ "/other/.npm/x", false, "/other/.npm/x" },
};

START_TEST(the_advice_is_the_path_its_folder_or_its_cache)
{
	char out[PATH_MAX];
	setenv("PATH", "/kit//tools/::.:other:/h/.ivy2/tools", 1);
	ck_assert_str_eq(advice_for_write("/h", writes[_i].path, writes[_i].needs_folder, out), writes[_i].advice);
}
END_TEST

static const char *const random_names[] = {
	"/tmp.AbCdefghij",
	"/tmpabcdefgh",
	"/.tmpabcdef",
	"/sedXq3bZk",
	"/build-a8Kf2p.d",
	"/log.31337",
	"/3f2a9c1e-77b0-4c1d-9e2f-0a1b2c3d4e5f",
	"/.notes.txt.9fQx2L",
};
static const char *const chosen_names[] = {
	"/",
	"/tmp",
	"/tmpfiles",
	"/notes.txt",
	"/JetBrains",
	"/python3.11",
	"/x86_64-linux-gnu",
	"/sha256sum",
	"/README.md",
	"/CMakeLists.txt",
	"/OpenAI",
	"/.bash_history",
	"/caf\xc3\xa9",
	"/Xq3bZk/notes",
};

START_TEST(a_random_name_is_told_from_a_chosen_one)
{
	for (size_t i = 0; i < COUNT(random_names); i++)
		ck_assert_msg(advice_is_random(random_names[i]), "%s", random_names[i]);
	for (size_t i = 0; i < COUNT(chosen_names); i++)
		ck_assert_msg(!advice_is_random(chosen_names[i]), "%s", chosen_names[i]);
}
END_TEST

/* Some of them spell a word. */
START_TEST(most_of_the_shortest_random_names_are_seen_to_be_so)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
	unsigned seed = 1, seen = 0;
	for (int i = 0; i < 1000; i++) {
		char path[] = "/build-XXXXXX";
		for (size_t at = sizeof("/build-") - 1; path[at]; at++)
			path[at] = letters[(size_t)rand_r(&seed) % (sizeof(letters) - 1)];
		seen += advice_is_random(path);
	}
	ck_assert_uint_ge(seen, 850);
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
	tcase_add_test(tests, a_random_name_is_told_from_a_chosen_one);
	tcase_add_test(tests, most_of_the_shortest_random_names_are_seen_to_be_so);
	tcase_add_test(tests, without_a_home_nothing_is_a_cache);
	tcase_add_test(tests, only_a_runtimes_own_files_are_needless);
}
