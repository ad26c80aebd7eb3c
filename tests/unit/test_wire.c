#include "common/wire.h"
#include "tests/unit/unit.h"

static uint8_t buffer[WIRE_MESSAGE_MAX + 1];
static struct message got;

static struct bytes encode(const struct message *message)
{
	return (struct bytes){ buffer, wire_encode(message, buffer) };
}

START_TEST(a_message_arrives_as_it_was_sent)
{
	struct message sent = { MSG_EVENT, VERDICT_DENY,   ROUTE_SOCKS,          REASON_PRIVATE, UINT32_MAX,
		                -7,        { 42, "curl" }, { LOOPBACK_V6, 443 }, "a.test",       NULL };
	ck_assert(wire_decode(encode(&sent), &got));
	ck_assert_mem_eq(&got, &sent, WIRE_HEADER_SIZE);
	ck_assert(endpoint_equal(&got.to, &sent.to));
	ck_assert_str_eq(got.text, "a.test");
	ck_assert_str_eq(got.detail, "");
}
END_TEST

START_TEST(only_the_exact_length_is_a_message)
{
	size_t exact = encode(&(struct message){ .text = "a", .detail = "b" }).len;
	for (size_t length = 0; length <= exact + 1; length++)
		ck_assert_int_eq(wire_decode((struct bytes){ buffer, length }, &got), length == exact);
}
END_TEST

static const struct message strange[] = {
	{ .type = MSG_TYPES },
	{ .verdict = VERDICTS },
	{ .route = ROUTES },
	{ .reason = REASONS },
	{ .caller.program = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 } },
};

START_TEST(a_field_out_of_range_is_refused)
{
	ck_assert(!wire_decode(encode(&strange[_i]), &got));
}
END_TEST

START_TEST(long_texts_are_cut_by_the_sender_and_refused_by_the_receiver)
{
	const char *text = repeated("", "a", WIRE_TEXT_MAX, "");
	struct bytes sent = encode(&(struct message){ .text = text, .detail = text });
	ck_assert_uint_eq(sent.len, WIRE_MESSAGE_MAX);
	ck_assert(wire_decode(sent, &got));
	ck_assert_uint_eq(strlen(got.text), WIRE_TEXT_MAX - 1);
	buffer[WIRE_HEADER_SIZE + WIRE_TEXT_MAX - 1] = 'a';
	buffer[WIRE_HEADER_SIZE + WIRE_TEXT_MAX] = '\0';
	ck_assert(!wire_decode(sent, &got));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, a_message_arrives_as_it_was_sent);
	tcase_add_test(tests, only_the_exact_length_is_a_message);
	tcase_add_loop_test(tests, a_field_out_of_range_is_refused, 0, COUNT(strange));
	tcase_add_test(tests, long_texts_are_cut_by_the_sender_and_refused_by_the_receiver);
}
