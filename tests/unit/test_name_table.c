#include "nsbridge/dns/name_table.h"
#include "tests/unit/unit.h"

static struct name_table table; /* like the bridge's, it lasts as long as the process */

static struct known_name *get(unsigned number, bool is_allowed)
{
	char name[32];
	snprintf(name, sizeof(name), "%s%u.test", is_allowed ? "allowed" : "unlisted", number);
	return name_table_get(&table, name, is_allowed ? name : "");
}

static struct address standin(unsigned number, bool is_allowed, int family)
{
	struct address address;
	ck_assert(name_table_standin(&table, get(number, is_allowed), family, &address));
	return address;
}

static const char *holder_of(struct address address)
{
	const struct known_name *entry = name_table_find(&table, &address);
	return entry ? entry->name : NULL;
}

static struct address numbered(unsigned number)
{
	return address_from(AF_INET, &(uint32_t){ htonl(0x0a000000 + number) });
}

START_TEST(a_name_keeps_its_stand_in_and_that_tells_the_name_in_both_families)
{
	struct address first = standin(0, true, AF_INET), second = standin(1, true, AF_INET),
	               again = standin(0, true, AF_INET);
	ck_assert(address_equal(&first, &JAIL_FIRST_STANDIN) && address_equal(&first, &again) &&
	          !address_equal(&first, &second));
	ck_assert_pstr_eq(holder_of(first), "allowed0.test");
	ck_assert_pstr_eq(holder_of(standin(1, true, AF_INET6)), "allowed1.test");
	const char *others[] = {
		"198.18.1.0", "198.18.1.3", "198.19.255.255", "192.0.2.7", "c612:101::", "::c612:101"
	};
	for (size_t i = 0; i < COUNT(others); i++)
		ck_assert_pstr_eq(holder_of(address_of(others[i])), NULL);
}
END_TEST

START_TEST(a_real_address_is_held_by_one_name_and_its_oldest_are_let_go)
{
	for (unsigned i = 0; i <= NAME_HOLDINGS_MAX; i++) {
		struct address address = numbered(i);
		ck_assert(name_table_hold(&table, get(0, true), &address) &&
		          name_table_hold(&table, get(0, true), &address));
		ck_assert(!name_table_hold(&table, get(1, true), &address));
	}
	ck_assert_pstr_eq(holder_of(numbered(0)), NULL);
	ck_assert_pstr_eq(holder_of(numbered(1)), "allowed0.test");
	ck_assert_pstr_eq(holder_of(address_of("fd6a:6169:6c64::1:a00:1")), NULL);
}
END_TEST

START_TEST(the_name_that_was_used_longest_ago_makes_room_and_its_stand_in_leads_nowhere)
{
	bool is_allowed = _i;
	struct address used = standin(0, is_allowed, AF_INET), unused = standin(1, is_allowed, AF_INET);
	struct address other_kind = standin(0, !is_allowed, AF_INET);
	for (unsigned i = 2; i < 2 * NAMES_ALLOWED_MAX; i++) {
		struct address address;
		if (!name_table_standin(&table, get(i, is_allowed), AF_INET, &address) || !holder_of(used))
			ck_abort_msg("lost at %u", i);
	}
	ck_assert_pstr_eq(holder_of(unused), NULL);
	ck_assert_ptr_nonnull(holder_of(other_kind));
}
END_TEST

START_TEST(stand_ins_stay_in_their_range_and_one_in_use_is_never_given_again)
{
	struct address kept = standin(0, true, AF_INET), address;
	for (unsigned i = 0; i < JAIL_STANDINS + 10; i++)
		if (!name_table_standin(&table, get(i, false), AF_INET, &address) || !address_is_jails(&address) ||
		    address_equal(&address, &kept))
			ck_abort_msg("wrong at %u", i);
	ck_assert_pstr_eq(holder_of(kept), "allowed0.test");
}
END_TEST

static void set_up(void)
{
	name_table_init(&table);
}

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_test(tests, a_name_keeps_its_stand_in_and_that_tells_the_name_in_both_families);
	tcase_add_test(tests, a_real_address_is_held_by_one_name_and_its_oldest_are_let_go);
	tcase_add_loop_test(tests, the_name_that_was_used_longest_ago_makes_room_and_its_stand_in_leads_nowhere, 0, 2);
	tcase_add_test(tests, stand_ins_stay_in_their_range_and_one_in_use_is_never_given_again);
}
