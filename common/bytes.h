/* A slice of bytes that someone else owns. The verbs that take from a slice change it only on success. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
	const uint8_t *at;
	size_t len;
};

enum parse {
	PARSE_DONE,
	PARSE_NEED_MORE,
	PARSE_INVALID,
};

/* The arguments for printf's "%.*s". */
#define BYTES_ARGS(slice) (int)(slice).len, (const char *)(slice).at

struct bytes bytes_of(const char *text);

bool bytes_take(struct bytes *in, size_t count, struct bytes *out);
bool bytes_u8(struct bytes *in, uint8_t *out);
bool bytes_be16(struct bytes *in, uint16_t *out);
/* One byte of a URL, which may be written as %XX. */
bool bytes_unescaped(struct bytes *in, uint8_t *out);
/* A length byte and that many bytes. */
bool bytes_counted(struct bytes *in, struct bytes *out);
/* What comes before the first `separator`, which is dropped. */
bool bytes_until(struct bytes *in, char separator, struct bytes *out);
/* The next run of bytes that are not in `separators`. */
bool bytes_word(struct bytes *in, const char *separators, struct bytes *out);

bool bytes_is(struct bytes slice, const char *text);
bool bytes_drop_prefix(struct bytes *in, const char *prefix);
bool bytes_drop_suffix(struct bytes *in, const char *suffix);

/* The same without regard to the case of ASCII letters: for host names and keywords, but not for paths. */
bool bytes_is_any_case(struct bytes slice, const char *text);
bool bytes_drop_prefix_any_case(struct bytes *in, const char *prefix);
bool bytes_drop_suffix_any_case(struct bytes *in, const char *suffix);

/* Whether any byte of the slice is in `set`. */
bool bytes_has(struct bytes slice, const char *set);
/* Whether it is a token of HTTP, as a method or the name of a field is. */
bool bytes_is_token(struct bytes slice);
/* Whether it holds a control character other than a tab. */
bool bytes_has_control(struct bytes slice);
struct bytes bytes_trim(struct bytes slice);
/* Decimal digits and nothing else, up to `max`. */
bool bytes_number(struct bytes slice, uint64_t max, uint64_t *out);
/* Copies into a C string. Fails if it does not fit or holds a NUL. */
bool bytes_copy(struct bytes slice, char *out, size_t size);
/* The value of a hexadecimal digit, or -1. */
int hex_digit(uint8_t byte);
