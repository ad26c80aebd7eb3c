#include "policy/hosts.h"
#include "tests/unit/unit.h"

static const char FILE_TEXT[] = "# 192.0.2.9 remark.test\n"
                                "192.0.2.1\tA.test alias. # late.test\r\n"
                                "\n"
                                "nonsense bad.test\n"
                                "192.0.2.1 a.test\n"
                                "  2001:db8::1 a.test";

static const struct {
	const char *name;
	size_t count;
	const char *last;
} names[] = {
	{ "a.test", 2, "2001:db8::1" },
	{ "alias", 1, "192.0.2.1" },
	{ "remark.test" },
	{ "late.test" },
	{ "bad.test" },
	{ "a" },
};

START_TEST(a_name_has_the_addresses_of_its_lines_and_no_others)
{
	struct hosts hosts;
	struct address_list found = { 0 };
	char text[ADDRESS_TEXT_MAX];
	ck_assert_int_eq(hosts_load(&hosts, file_of(FILE_TEXT), &(struct fault){ 0 }), 0);
	ck_assert_int_eq(hosts_find(&hosts, names[_i].name, &found), names[_i].count > 0);
	ck_assert_uint_eq(found.count, names[_i].count);
	if (found.count)
		ck_assert_str_eq(address_format(&found.items[found.count - 1], text), names[_i].last);
	hosts_free(&hosts);
}
END_TEST

START_TEST(a_missing_file_is_empty_but_a_folder_is_an_error)
{
	struct hosts hosts;
	struct fault fault;
	ck_assert_int_eq(hosts_load(&hosts, "/missing/hosts", &fault), 0);
	ck_assert_uint_eq(hosts.count, 0);
	ck_assert_int_lt(hosts_load(&hosts, "/", &fault), 0);
	assert_holds(fault.cause, "cannot read /");
	hosts_free(&hosts);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_name_has_the_addresses_of_its_lines_and_no_others, 0, COUNT(names));
	tcase_add_test(tests, a_missing_file_is_empty_but_a_folder_is_an_error);
}
