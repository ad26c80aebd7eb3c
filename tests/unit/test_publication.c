#include "policy/publication.h"
#include "tests/unit/unit.h"

static struct publications list;
static struct fault fault;

static const struct {
	const char *text, *address;
	unsigned host_port, jail_port;
	bool on_loopback;
} forms[] = {
	{ "3000", "127.0.0.1", 3000, 3000, true },
	{ " 8080:80 ", "127.0.0.1", 8080, 80, true },
	{ "localhost:8080:80", "127.0.0.1", 8080, 80, true },
	{ "127.0.0.1:8080", "127.0.0.1", 8080, 8080, false },
	{ "0.0.0.0:8080:80", "0.0.0.0", 8080, 80, false },
	{ "[::]:1:65535", "::", 1, 65535, false },
};

START_TEST(a_port_is_published_on_the_loopback_unless_an_address_is_given)
{
	ck_assert_int_eq(publications_add(&list, bytes_of(forms[_i].text), &fault), 0);
	ck_assert(endpoint_equal(&list.items[0].host,
	                         &(struct endpoint){ address_of(forms[_i].address), forms[_i].host_port }));
	ck_assert_uint_eq(list.items[0].jail_port, forms[_i].jail_port);
	ck_assert_int_eq(list.items[0].on_loopback, forms[_i].on_loopback);
}
END_TEST

START_TEST(a_range_holds_only_the_ports_that_are_claimed)
{
	ck_assert_int_eq(publications_add(&list, BYTES("[::]:3000-9999"), &fault), 0);
	ck_assert_str_eq(publication_format(&list.items[0], (char[PUBLICATION_TEXT_MAX]){ "" }), "[::]:3000-9999");
	ck_assert(!publications_hold(&list, 3000));
	publications_note_claim(&list, 3000, true);
	ck_assert(publications_hold(&list, 3000) && !publications_hold(&list, 3001));
	publications_note_claim(&list, 3000, false);
	ck_assert(!publications_hold(&list, 3000));
}
END_TEST

static const char *const malformed[] = { "",      "0",  "65536", "80:",       ":80",    "1:2:3", "2-1",     "1-2:3",
	                                 "1:2-3", "-2", "1-2-3", "a.test:80", "::1:80", "[::1]", "[::1:80", "[]:80" };

START_TEST(anything_else_is_refused_with_the_form)
{
	ck_assert_int_lt(publications_add(&list, bytes_of(malformed[_i]), &fault), 0);
	assert_holds(fault.cause, "[ADDR:]HOST_PORT[:JAIL_PORT]");
	ck_assert_uint_eq(list.count, 0);
}
END_TEST

START_TEST(a_full_list_takes_only_repeats)
{
	for (int port = 1; port <= PUBLICATIONS_MAX; port++) {
		char text[16];
		snprintf(text, sizeof(text), "%d", port);
		ck_assert_int_eq(publications_add(&list, bytes_of(text), &fault), 0);
	}
	ck_assert_int_eq(publications_add(&list, BYTES("1:1"), &fault), 0);
	ck_assert_int_lt(publications_add(&list, BYTES("9999"), &fault), 0);
	ck_assert_uint_eq(list.count, PUBLICATIONS_MAX);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_port_is_published_on_the_loopback_unless_an_address_is_given, 0, COUNT(forms));
	tcase_add_loop_test(tests, anything_else_is_refused_with_the_form, 0, COUNT(malformed));
	tcase_add_test(tests, a_range_holds_only_the_ports_that_are_claimed);
	tcase_add_test(tests, a_full_list_takes_only_repeats);
}
