#include "common/bytes.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool is_in(uint8_t byte, const char *set)
{
	return byte && strchr(set, byte);
}

static void drop(struct bytes *in, size_t count)
{
	if (count)
		*in = (struct bytes){ in->at + count, in->len - count };
}

struct bytes bytes_of(const char *text)
{
	return (struct bytes){ (const uint8_t *)text, strlen(text) };
}

bool bytes_take(struct bytes *in, size_t count, struct bytes *out)
{
	if (in->len < count)
		return false;
	*out = (struct bytes){ in->at, count };
	drop(in, count);
	return true;
}

bool bytes_u8(struct bytes *in, uint8_t *out)
{
	if (in->len < 1)
		return false;
	*out = in->at[0];
	drop(in, 1);
	return true;
}

bool bytes_be16(struct bytes *in, uint16_t *out)
{
	if (in->len < 2)
		return false;
	*out = (uint16_t)(in->at[0] << 8 | in->at[1]);
	drop(in, 2);
	return true;
}

bool bytes_unescaped(struct bytes *in, uint8_t *out)
{
	if (in->len < 3 || in->at[0] != '%' || hex_digit(in->at[1]) < 0 || hex_digit(in->at[2]) < 0)
		return bytes_u8(in, out);
	*out = (uint8_t)(16 * hex_digit(in->at[1]) + hex_digit(in->at[2]));
	return bytes_take(in, 3, &(struct bytes){ 0 });
}

bool bytes_counted(struct bytes *in, struct bytes *out)
{
	struct bytes rest = *in;
	uint8_t count;
	if (!bytes_u8(&rest, &count) || !bytes_take(&rest, count, out))
		return false;
	*in = rest;
	return true;
}

bool bytes_until(struct bytes *in, char separator, struct bytes *out)
{
	const uint8_t *found = in->len ? memchr(in->at, separator, in->len) : NULL;
	if (!found)
		return false;
	*out = (struct bytes){ in->at, (size_t)(found - in->at) };
	drop(in, out->len + 1);
	return true;
}

bool bytes_word(struct bytes *in, const char *separators, struct bytes *out)
{
	size_t start = 0;
	while (start < in->len && is_in(in->at[start], separators))
		start++;
	size_t end = start;
	while (end < in->len && !is_in(in->at[end], separators))
		end++;
	if (end == start)
		return false;
	*out = (struct bytes){ in->at + start, end - start };
	drop(in, end);
	return true;
}

bool bytes_is(struct bytes slice, const char *text)
{
	return slice.len == strlen(text) && (!slice.len || memcmp(slice.at, text, slice.len) == 0);
}

bool bytes_is_any_case(struct bytes slice, const char *text)
{
	return slice.len == strlen(text) && (!slice.len || strncasecmp((const char *)slice.at, text, slice.len) == 0);
}

static bool drop_prefix_if(struct bytes *in, const char *prefix, bool (*is)(struct bytes, const char *))
{
	size_t length = strlen(prefix);
	if (in->len < length || !is((struct bytes){ in->at, length }, prefix))
		return false;
	drop(in, length);
	return true;
}

static bool drop_suffix_if(struct bytes *in, const char *suffix, bool (*is)(struct bytes, const char *))
{
	size_t length = strlen(suffix);
	if (in->len < length || !is((struct bytes){ in->at + in->len - length, length }, suffix))
		return false;
	in->len -= length;
	return true;
}

bool bytes_drop_prefix(struct bytes *in, const char *prefix)
{
	return drop_prefix_if(in, prefix, bytes_is);
}

bool bytes_drop_suffix(struct bytes *in, const char *suffix)
{
	return drop_suffix_if(in, suffix, bytes_is);
}

bool bytes_drop_prefix_any_case(struct bytes *in, const char *prefix)
{
	return drop_prefix_if(in, prefix, bytes_is_any_case);
}

bool bytes_drop_suffix_any_case(struct bytes *in, const char *suffix)
{
	return drop_suffix_if(in, suffix, bytes_is_any_case);
}

bool bytes_has(struct bytes slice, const char *set)
{
	for (size_t i = 0; i < slice.len; i++)
		if (is_in(slice.at[i], set))
			return true;
	return false;
}

bool bytes_is_token(struct bytes slice)
{
	for (size_t i = 0; i < slice.len; i++)
		if (!isalnum(slice.at[i]) && !bytes_has((struct bytes){ slice.at + i, 1 }, "!#$%&'*+-.^_`|~"))
			return false;
	return slice.len > 0;
}

bool bytes_has_control(struct bytes slice)
{
	for (size_t i = 0; i < slice.len; i++)
		if (iscntrl(slice.at[i]) && slice.at[i] != '\t')
			return true;
	return false;
}

struct bytes bytes_trim(struct bytes slice)
{
	while (slice.len && isspace(slice.at[0]))
		drop(&slice, 1);
	while (slice.len && isspace(slice.at[slice.len - 1]))
		slice.len--;
	return slice;
}

bool bytes_number(struct bytes slice, uint64_t max, uint64_t *out)
{
	uint64_t value = 0;
	for (size_t i = 0; i < slice.len; i++)
		if (!isdigit(slice.at[i]) || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, slice.at[i] - '0', &value))
			return false;
	if (!slice.len || value > max)
		return false;
	*out = value;
	return true;
}

bool bytes_copy(struct bytes slice, char *out, size_t size)
{
	if (slice.len >= size || (slice.len && memchr(slice.at, '\0', slice.len)))
		return false;
	if (slice.len)
		memcpy(out, slice.at, slice.len);
	out[slice.len] = '\0';
	return true;
}

int hex_digit(uint8_t byte)
{
	if (!isxdigit(byte))
		return -1;
	return isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10;
}
