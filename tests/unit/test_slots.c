#include "common/slots.h"
#include "tests/unit/unit.h"

static struct slots slots;
static int items[SLOTS_MAX];

START_TEST(a_full_table_refuses_until_an_item_leaves)
{
	static uint32_t ids[SLOTS_MAX];
	for (size_t i = 0; i < SLOTS_MAX; i++)
		ids[i] = slots_add(&slots, &items[i]);
	ck_assert_uint_eq(slots_add(&slots, items), 0);
	for (int round = 0; round < 1000; round++) {
		unsigned i = random_below(SLOTS_MAX - 1);
		slots_remove(&slots, ids[i]);
		slots_remove(&slots, ids[i + 1]);
		ids[i] = slots_add(&slots, &items[i]);
		ids[i + 1] = slots_add(&slots, &items[i + 1]);
	}
	for (size_t i = 0; i < SLOTS_MAX; i++)
		ck_assert_ptr_eq(slots_find(&slots, ids[i]), &items[i]);
}
END_TEST

START_TEST(a_stale_number_neither_finds_nor_removes_its_successor)
{
	uint32_t stale = slots_add(&slots, &items[0]);
	slots_remove(&slots, stale);
	slots_remove(&slots, stale);
	uint32_t id = slots_add(&slots, &items[1]);
	ck_assert_ptr_null(slots_find(&slots, stale));
	slots_remove(&slots, stale);
	ck_assert_ptr_eq(slots_find(&slots, id), &items[1]);
	ck_assert_uint_eq(slots.count, 1);
}
END_TEST

START_TEST(zero_is_never_a_number_even_when_they_wrap)
{
	ck_assert_ptr_null(slots_find(&slots, 0));
	uint32_t id = 1;
	for (uint32_t i = 0; id && i < UINT32_MAX / SLOTS_MAX + 2; i++) {
		id = slots_add(&slots, items);
		slots_remove(&slots, id);
	}
	ck_assert_uint_ne(id, 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_full_table_refuses_until_an_item_leaves);
	tcase_add_test(tests, a_stale_number_neither_finds_nor_removes_its_successor);
	tcase_add_test(tests, zero_is_never_a_number_even_when_they_wrap);
}
