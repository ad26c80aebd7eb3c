#include "tests/unit/unit.h"

static const struct {
	const char *written, *canonical;
	enum host_kind kind;
} spellings[] = {
	{ "EXAMPLE.com.", "example.com:443", HOST_NAME },
	{ "example.com:080", "example.com:80", HOST_NAME },
	{ "1.2.3.4.test:65535", "1.2.3.4.test:65535", HOST_NAME },
	{ "notlocalhost", "notlocalhost:443", HOST_NAME },
	{ "localhost.test", "localhost.test:443", HOST_NAME },
	{ "App.LOCALHOST.", "localhost:443", HOST_LOCALHOST },
	{ "127.1", "localhost:443", HOST_LOCALHOST },
	{ "0", "localhost:443", HOST_LOCALHOST },
	{ "[::]", "localhost:443", HOST_LOCALHOST },
	{ "[::ffff:127.0.0.1]:80", "localhost:80", HOST_LOCALHOST },
	{ "127.0.0.2", "127.0.0.2:443", HOST_ADDRESS },
	{ "192.0.2.7.", "192.0.2.7:443", HOST_ADDRESS },
	{ "192.0.519", "192.0.2.7:443", HOST_ADDRESS },
	{ "3221225991", "192.0.2.7:443", HOST_ADDRESS },
	{ "0XC0000207", "192.0.2.7:443", HOST_ADDRESS },
	{ "0300.0.2.07", "192.0.2.7:443", HOST_ADDRESS },
	{ "[::FFFF:c000:207]", "192.0.2.7:443", HOST_ADDRESS },
	{ "[2001:DB8:0:0::01]:80", "[2001:db8::1]:80", HOST_ADDRESS },
};

START_TEST(every_spelling_has_one_canonical_form)
{
	struct destination to = destination_of(spellings[_i].written);
	ck_assert_str_eq(spelling_of(&to), spellings[_i].canonical);
	ck_assert_int_eq(to.kind, spellings[_i].kind);
}
END_TEST

static const struct bytes malformed[] = {
	LITERAL(""),
	LITERAL("."),
	LITERAL(":80"),
	LITERAL("a.test.."),
	LITERAL(".a.test"),
	LITERAL("a..test"),
	LITERAL("a.test\0.b.test"),
	LITERAL("a.test\r\n"),
	LITERAL(" a.test"),
	LITERAL("a.test\t"),
	LITERAL("a%2etest"),
	LITERAL("me@a.test"),
	LITERAL("a.test\\b"),
	LITERAL("\xc3\xa4.test"),
	LITERAL("[a.test]"),
	LITERAL("[192.0.2.7]"),
	LITERAL("[::1"),
	LITERAL("::1"),
	LITERAL("[fe80::1%lo]"),
	LITERAL("[::1]."),
	LITERAL("1.2.3.4.5"),
	LITERAL("a.1"),
	LITERAL("4294967296"),
	LITERAL("a.test:0"),
	LITERAL("a.test:65616"),
	LITERAL("a.test:+80"),
};

START_TEST(what_could_be_read_in_two_ways_is_no_destination)
{
	ck_assert(!destination_parse(malformed[_i], 443, &(struct destination){ 0 }));
}
END_TEST

static bool is_host(const char *text)
{
	return destination_of_host(bytes_of(text), 1, &(struct destination){ 0 });
}

START_TEST(names_and_labels_end_at_the_limits_of_dns)
{
	ck_assert(is_host(repeated("", "a", 63, ".test")));
	ck_assert(!is_host(repeated("", "a", 64, ".test")));
	ck_assert(is_host(repeated("", "a.", 126, "b.")));
	ck_assert(!is_host(repeated("", "a.", 126, "bc")));
}
END_TEST

START_TEST(without_a_default_the_port_is_needed)
{
	struct destination to;
	ck_assert(destination_parse(BYTES("a.test:1"), 0, &to));
	ck_assert(!destination_parse(BYTES("a.test"), 0, &to));
}
END_TEST

START_TEST(localhost_is_dialled_in_the_family_that_was_written)
{
	struct destination either = destination_of("localhost"), six = destination_of("[::]");
	ck_assert_uint_eq(destination_addresses(&either).count, 2);
	struct address_list list = destination_addresses(&six);
	ck_assert(list.count == 1 && address_equal(&list.items[0], &LOOPBACK_V6));
}
END_TEST

START_TEST(a_name_is_below_a_domain_only_at_a_dot)
{
	ck_assert(name_is_below("a.b.example.com", "example.com"));
	ck_assert(!name_is_below("example.com", "example.com"));
	ck_assert(!name_is_below("badexample.com", "example.com"));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_spelling_has_one_canonical_form, 0, COUNT(spellings));
	tcase_add_loop_test(tests, what_could_be_read_in_two_ways_is_no_destination, 0, COUNT(malformed));
	tcase_add_test(tests, names_and_labels_end_at_the_limits_of_dns);
	tcase_add_test(tests, without_a_default_the_port_is_needed);
	tcase_add_test(tests, localhost_is_dialled_in_the_family_that_was_written);
	tcase_add_test(tests, a_name_is_below_a_domain_only_at_a_dot);
}
