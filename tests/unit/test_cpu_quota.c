#include "nsbridge/cpu_quota.h"
#include "tests/unit/tree.h"
#include "tests/unit/unit.h"

static const struct {
	const char *groups, *tree;
	bool applies;
} machines[] = {
	{ "0::/user/job\n", "user/job/cpu.max=max user/cpu.max=max", false },
	{ "0::/user/job\n", "user/job/cpu.max=50000 user/cpu.max=max", true },
	{ "0::/user/job\n", "user/job/cpu.max=max user/cpu.max=50000", true },
	{ "0::/user/job\n", "user/other/cpu.max=50000", false },
	{ "0::/user/a:b\n", "user/a:b/cpu.max=50000", true },
	{ "0::/\n", "cpu.max=50000", true },
	{ "0::/\n", "below/cpu.max=50000", false },
	{ "3:cpuset:/\n2:cpu,cpuacct:/job\n0::/\n", "cpu/job/cpu.cfs_quota_us=-1", false },
	{ "3:cpuset:/\n2:cpu,cpuacct:/job\n0::/\n", "cpu/job/cpu.cfs_quota_us=50000", true },
	{ "2:cpuacct,cpu:/docker/1f\n", "cpu/cpu.cfs_quota_us=50000", true },
	{ "3:cpuset:/job\n2:cpu:/\n", "cpu/job/cpu.cfs_quota_us=50000", false },
	{ "", "cpu.max=50000", false },
};

START_TEST(a_quota_applies_from_the_own_group_or_one_above)
{
	tree_make(machines[_i].tree);
	ck_assert_int_eq(cpu_quota_applies(bytes_of(machines[_i].groups), tree_expand("@")), machines[_i].applies);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_quota_applies_from_the_own_group_or_one_above, 0, COUNT(machines));
}
