#include "nsbridge/body.h"
#include "tests/unit/unit.h"

START_TEST(a_counted_body_takes_exactly_its_length)
{
	struct body body = body_of_length(5);
	ck_assert_int_eq(body_advance(&body, BYTES("abc")), 3);
	ck_assert_int_eq(body_advance(&body, BYTES("deGET")), 2);
	ck_assert_int_eq(body.state, BODY_OVER);
	ck_assert_int_eq(body_advance(&body, BYTES("GET")), 0);
}
END_TEST

START_TEST(an_endless_body_takes_everything)
{
	struct body body = BODY_UNTIL_CLOSE;
	ck_assert_int_eq(body_advance(&body, BYTES("0\r\n\r\nGET")), 8);
	ck_assert_int_eq(body.state, BODY_ENDLESS);
}
END_TEST

static const char *const chunked[] = { "0\r\n\r\nGET", "5\r\n0\r\n\r\n\r\n000\r\n\r\nGET",
	                               "A;a=\"b\"\r\n0123456789\r\n0\r\nSum: 1\r\nB: 2\r\n\r\nGET" };

START_TEST(a_chunked_body_ends_at_the_same_byte_wherever_it_is_split)
{
	struct bytes all = bytes_of(chunked[_i]);
	size_t length = all.len - strlen("GET");
	for (size_t cut = 0; cut < length; cut++) {
		struct body body = BODY_CHUNKED;
		ck_assert_int_eq(body_advance(&body, (struct bytes){ all.at, cut }), cut);
		ck_assert_int_ne(body.state, BODY_OVER);
		ck_assert_int_eq(body_advance(&body, bytes_of(chunked[_i] + cut)), length - cut);
		ck_assert_int_eq(body.state, BODY_OVER);
	}
}
END_TEST

static const char *const broken[] = {
	"\r\n",   " 1\r\n",  "-1\r\n",   "0x1\r\n", "1\n",         "1\ra",
	"1;a\nb", "1\r\nab", "1\r\na\n", "0\r\n\n", "0\r\nA: b\n", "10000000000000001\r\n"
};

START_TEST(broken_framing_is_refused_for_good)
{
	struct body body = BODY_CHUNKED;
	ck_assert_int_eq(body_advance(&body, bytes_of(broken[_i])), -1);
	ck_assert_int_eq(body_advance(&body, BYTES("0\r\n\r\n")), -1);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_counted_body_takes_exactly_its_length);
	tcase_add_test(tests, an_endless_body_takes_everything);
	tcase_add_loop_test(tests, a_chunked_body_ends_at_the_same_byte_wherever_it_is_split, 0, COUNT(chunked));
	tcase_add_loop_test(tests, broken_framing_is_refused_for_good, 0, COUNT(broken));
}
