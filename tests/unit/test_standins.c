#include "nsbridge/standins.h"
#include "tests/unit/unit.h"

static struct standins standins; /* like the bridge's, it lasts as long as the process */

static struct standin *get(unsigned number, bool is_allowed)
{
	char name[32];
	snprintf(name, sizeof(name), "%s%u.test", is_allowed ? "allowed" : "unlisted", number);
	return standins_get(&standins, name, is_allowed);
}

START_TEST(a_name_keeps_its_address_and_the_address_tells_the_name)
{
	struct standin *first = get(0, true);
	ck_assert(!address_equal(&get(1, true)->address, &first->address));
	ck_assert_ptr_eq(get(0, true), first);
	ck_assert_str_eq(standins_find(&standins, &first->address)->name, "allowed0.test");
}
END_TEST

START_TEST(other_addresses_stand_for_nothing)
{
	ck_assert(address_equal(&get(0, false)->address, &JAIL_FIRST_STANDIN));
	const char *others[] = {
		"198.18.1.0", "198.18.1.2", "198.19.255.255", "192.0.2.7", "c612:101::", "::c612:101"
	};
	for (size_t i = 0; i < COUNT(others); i++) {
		struct address address = address_of(others[i]);
		ck_assert_ptr_null(standins_find(&standins, &address));
	}
}
END_TEST

START_TEST(at_the_limit_a_new_allowed_name_is_refused_and_old_ones_stay)
{
	struct address range = address_of("198.18.0.0");
	for (unsigned i = 0; i < STANDINS_ALLOWED_MAX; i++)
		ck_assert(address_in(&get(i, true)->address, &range, ADDRESS_V4_PREFIX + 15));
	ck_assert_ptr_null(get(STANDINS_ALLOWED_MAX, true));
	ck_assert_ptr_nonnull(get(0, true));
	ck_assert_ptr_nonnull(get(0, false));
}
END_TEST

START_TEST(a_flood_of_unlisted_names_displaces_only_its_own_kind)
{
	struct address allowed = get(0, true)->address, oldest = get(0, false)->address;
	for (unsigned i = 1; i <= 2 * STANDINS_UNLISTED_MAX; i++)
		ck_assert_ptr_nonnull(get(i, false));
	ck_assert_str_eq(standins_find(&standins, &allowed)->name, "allowed0.test");
	ck_assert_str_eq(standins_find(&standins, &oldest)->name, "unlisted8192.test");
	ck_assert(!address_equal(&get(0, false)->address, &oldest));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_name_keeps_its_address_and_the_address_tells_the_name);
	tcase_add_test(tests, other_addresses_stand_for_nothing);
	tcase_add_test(tests, at_the_limit_a_new_allowed_name_is_refused_and_old_ones_stay);
	tcase_add_test(tests, a_flood_of_unlisted_names_displaces_only_its_own_kind);
}
