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

static struct queue pack(struct bytes text, int window_bits, unsigned flush_every)
{
	struct queue out = { 0 };
	z_stream stream = { .next_out = queue_room(&out, 4 * text.len), .avail_out = 4 * (unsigned)text.len };
	ck_assert_int_eq(deflateInit2(&stream, 6, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY), Z_OK);
	for (struct bytes piece; text.len && bytes_take(&text, MIN(flush_every, text.len), &piece);) {
		stream.next_in = (uint8_t *)piece.at;
		stream.avail_in = (unsigned)piece.len;
		ck_assert_int_ge(deflate(&stream, text.len ? Z_BLOCK : Z_FINISH), Z_OK); /* which ends within a byte */
	}
	out.len = stream.total_out;
	deflateEnd(&stream);
	return out;
}

START_TEST(a_packed_body_keeps_its_bytes_or_else_unpacks_to_the_masked_text)
{
	const int window_bits = (int[]){ 31, 15, -15 }[_i % 3];
	uint8_t text[3000], unpacked[sizeof(text) + 1];
	add(LONG);
	for (int i = 0; i < _i; i++)
		random_below(2);
	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (uint8_t)LONG[random_below(8)];
	memcpy(text + sizeof(text) - 9, LONG, 9);
	for (int has_secret = 0; has_secret < 2; has_secret++) {
		struct queue packed = pack((struct bytes){ text, sizeof(text) }, window_bits, 30 + random_below(500));
		struct queue out = filtered(queue_bytes(&packed), "gzip", 1 + random_below(200));
		ck_assert_int_eq(bytes_equal(queue_bytes(&out), queue_bytes(&packed)), !has_secret);
		z_stream stream = { out.at, (unsigned)out.len, .next_out = unpacked, .avail_out = sizeof(unpacked) };
		ck_assert_int_eq(inflateInit2(&stream, window_bits), Z_OK);
		ck_assert_int_eq(inflate(&stream, Z_FINISH), Z_STREAM_END);
		mask(&secrets, EVERY_SECRET, text, sizeof(text));
		ck_assert(!stream.avail_in && bytes_equal((struct bytes){ unpacked, stream.total_out },
		                                          (struct bytes){ text, sizeof(text) }));
		inflateEnd(&stream);
		queue_clear(&packed);
		queue_clear(&out);
		memcpy(text + random_below(sizeof(text) - sizeof(LONG)), LONG, sizeof(LONG));
	}
}
END_TEST

START_TEST(what_follows_a_packed_body_is_kept_and_masked)
{
	add(LONG);
	struct queue packed = pack(BYTES("some text, some text, tok_01"), _i % 2 ? 31 : 15, 100);
	queue_put(&packed, BYTES("\0\x1f" LONG));
	struct queue out = filtered(queue_bytes(&packed), "gzip", (size_t)_i);
	memcpy(packed.at + packed.len - strlen(LONG), stand_in(0), strlen(stand_in(0)));
	ck_assert(bytes_equal(queue_bytes(&out), queue_bytes(&packed)));
	queue_clear(&packed);
	queue_clear(&out);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, however_a_body_is_split_each_secret_becomes_its_stand_in, 1, 60);
	tcase_add_loop_test(tests, base64_becomes_exactly_that_of_the_stand_in, 0, 9);
	tcase_add_test(tests, only_what_differs_from_the_stand_in_is_held);
	tcase_add_loop_test(tests, a_packed_body_keeps_its_bytes_or_else_unpacks_to_the_masked_text, 0, 150);
	tcase_add_loop_test(tests, what_follows_a_packed_body_is_kept_and_masked, 1, 20);
	tcase_add_test(tests, a_value_has_one_stand_in_and_goes_only_to_its_hosts);
}
