#include "policy/masking.h"
#include "protocols/opened/echo_filter.h"
#include "tests/unit/unit.h"

#include <openssl/evp.h>
#include <sys/param.h>

#define LONG "tok_0123456789abcdefghijklmnopqrstuvwxyz"
#define INNER "89abcdefghij"

static struct secrets secrets;

static void add(const char *value)
{
	ck_assert_int_eq(secrets_add(&secrets, "T", bytes_of(value), "a.test", &(struct fault){ 0 }), 0);
}

static const char *stand_in(size_t index)
{
	return (const char *)secrets.items[index].forms[0].stand_in.at;
}

static struct queue filtered(struct bytes body, const char *coding, size_t step)
{
	struct echo_filter filter = { &secrets, EVERY_SECRET };
	struct queue in = { 0 }, out = { 0 };
	echo_filter_note(&filter, bytes_of("Content-Encoding"), bytes_of(coding));
	for (struct bytes piece; bytes_take(&body, MIN(step, body.len), &piece) && piece.len;)
		for (queue_put(&in, piece); in.len;)
			ck_assert_int_ge(echo_filter_take(&filter, &in, in.len, &out), 0);
	ck_assert(echo_filter_finish(&filter, &out));
	return out;
}

START_TEST(however_a_body_is_split_each_secret_becomes_its_stand_in)
{
	add(INNER);
	add(LONG);
	char wanted[256];
	snprintf(wanted, sizeof(wanted), "tok_%s%s, %s tok_0123", stand_in(0), stand_in(0), stand_in(1));
	struct queue out = filtered(BYTES("tok_" LONG LONG ", " INNER " tok_0123"), "", (size_t)_i);
	ck_assert_msg(bytes_equal(queue_bytes(&out), bytes_of(wanted)), "%.*s", BYTES_ARGS(queue_bytes(&out)));
	queue_clear(&out);
}
END_TEST

START_TEST(base64_becomes_exactly_that_of_the_stand_in)
{
	char plain[128], real[256], wanted[256];
	add(&LONG[_i / 3]);
	EVP_EncodeBlock((uint8_t *)real, (uint8_t *)plain, sprintf(plain, "%.*s:%s", _i % 3, "ab", &LONG[_i / 3]));
	EVP_EncodeBlock((uint8_t *)wanted, (uint8_t *)plain, sprintf(plain, "%.*s:%s", _i % 3, "ab", stand_in(0)));
	mask(&secrets, EVERY_SECRET, real, strlen(real));
	ck_assert_str_eq(real, wanted);
}
END_TEST

START_TEST(only_what_differs_from_the_stand_in_is_held)
{
	add(LONG);
	char text[] = "a tok_012";
	ck_assert_uint_eq(mask_so_far(&secrets, EVERY_SECRET, (uint8_t *)text, strlen("a tok_")).safe,
	                  strlen("a tok_"));
	ck_assert_uint_eq(mask_so_far(&secrets, EVERY_SECRET, (uint8_t *)text, strlen(text)).safe, strlen("a tok_"));
	ck_assert_uint_eq(mask_so_far(&secrets, 0, (uint8_t *)text, strlen(text)).safe, strlen(text));
}
END_TEST

START_TEST(a_packed_body_stays_packed)
{
	add(LONG);
	uint8_t packed[256], text[256];
	uLongf packed_length = sizeof(packed), length = sizeof(text);
	ck_assert_int_eq(compress(packed, &packed_length, (const uint8_t *)LONG, strlen(LONG)), Z_OK);
	struct queue out = filtered((struct bytes){ packed, packed_length }, "deflate", (size_t)_i);
	ck_assert_int_eq(uncompress(text, &length, out.at, out.len), Z_OK);
	ck_assert(bytes_equal((struct bytes){ text, length }, bytes_of(stand_in(0))));
	queue_clear(&out);
}
END_TEST

START_TEST(a_value_has_one_stand_in_and_goes_only_to_its_hosts)
{
	add(LONG);
	ck_assert_int_eq(secrets_add(&secrets, "U", BYTES(LONG), "*.b.test:443", &(struct fault){ 0 }), 0);
	ck_assert_str_eq(stand_in(0), stand_in(1));
	ck_assert_str_ne(stand_in(0), LONG);
	const char *const places[] = { "b.test", "a.test:22", "a.b.test" };
	for (size_t i = 0; i < COUNT(places); i++) {
		struct destination to = destination_of(places[i]);
		ck_assert_uint_eq(secrets_for(&secrets, &to), i);
	}
	ck_assert_int_lt(secrets_add(&secrets, "V", BYTES(LONG), "*", &(struct fault){ 0 }), 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, however_a_body_is_split_each_secret_becomes_its_stand_in, 1, 60);
	tcase_add_loop_test(tests, base64_becomes_exactly_that_of_the_stand_in, 0, 9);
	tcase_add_test(tests, only_what_differs_from_the_stand_in_is_held);
	tcase_add_loop_test(tests, a_packed_body_stays_packed, 1, 10);
	tcase_add_test(tests, a_value_has_one_stand_in_and_goes_only_to_its_hosts);
}
