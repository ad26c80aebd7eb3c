#include "policy/files/real_path.h"
#include "tests/unit/tree.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/stat.h>

static const struct {
	const char *path, *real, *links;
	mode_t type;
	int obstacle;
} paths[] = {
	{ "", "@", "", S_IFDIR },
	{ "a//./b/file", "@/a/b/file", "", S_IFREG },
	{ "@/a/b/..", "@/a", "", S_IFDIR },
	{ "/..", "/", "", S_IFDIR },
	{ "a/missing/x", "@/a/missing/x", "", 0 },
	{ "near/file", "@/a/b/file", "@/near ", S_IFREG },
	{ "near/..", "@/a", "@/near ", S_IFDIR },
	{ "far/file", "@/a/b/file", "@/far @/near ", S_IFREG },
	{ "dangling/x", "@/missing/x", "@/dangling ", 0 },
	{ "missing/../near", "@/a/b", "@/near ", S_IFDIR },
	{ "a/b/file/x", "@/a/b/file", "", S_IFREG, ENOTDIR },
};

static void note_link(void *owner, const char *link)
{
	char *end = strchr(owner, '\0');
	stpcpy(stpcpy(end, tree_shorten(link)), " ");
}

START_TEST(a_path_leads_through_links_and_past_missing_names)
{
	tree_make("a/b/file near->a/b far->@/near dangling->missing");
	struct real_path real;
	char links[PATH_MAX] = "";
	real_path_find(tree_expand("@"), tree_expand(paths[_i].path), &(struct link_visitor){ note_link, links },
	               &real);
	ck_assert_str_eq(tree_shorten(real.text), paths[_i].real);
	ck_assert_str_eq(links, paths[_i].links);
	ck_assert(real.type == paths[_i].type && real.obstacle == paths[_i].obstacle);
}
END_TEST

START_TEST(links_end_where_the_kernel_ends_them)
{
	tree_make("here->.");
	const char *path = tree_expand(repeated("@", "/here", (size_t)_i, ""));
	struct real_path real;
	real_path_find("/", path, NULL, &real);
	ck_assert_int_eq(real.obstacle, _i > 40 ? ELOOP : 0);
}
END_TEST

START_TEST(a_path_that_does_not_fit_is_an_obstacle)
{
	struct real_path real;
	real_path_find(tree_expand("@"), repeated("", "a/", PATH_MAX / 2, ""), NULL, &real);
	ck_assert_int_eq(real.obstacle, ENAMETOOLONG);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_path_leads_through_links_and_past_missing_names, 0, COUNT(paths));
	tcase_add_loop_test(tests, links_end_where_the_kernel_ends_them, 40, 42);
	tcase_add_test(tests, a_path_that_does_not_fit_is_an_obstacle);
}
