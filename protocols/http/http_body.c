#include "protocols/http/http_body.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

struct body body_of_length(uint64_t length)
{
	return (struct body){ length ? BODY_COUNTED : BODY_OVER, length };
}

static enum body_state in_line(uint8_t byte, enum body_state within, enum body_state at_end)
{
	return byte == '\r' ? at_end : iscntrl(byte) && byte != '\t' ? BODY_INVALID : within;
}

static enum body_state expect(uint8_t byte, uint8_t wanted, enum body_state next)
{
	return byte == wanted ? next : BODY_INVALID;
}

static enum body_state in_size(struct body *body, uint8_t byte)
{
	int digit = hex_digit(byte);
	if (digit >= 0 && body->left <= INT64_MAX >> 4) {
		body->left = body->left << 4 | (unsigned)digit;
		return BODY_SIZE;
	}
	if (body->state == BODY_SIZE_START)
		return BODY_INVALID;
	return byte == ';' || byte == ' ' || byte == '\t' ? BODY_EXTENSION : expect(byte, '\r', BODY_SIZE_LF);
}

/* Line ends are CRLF and nothing else: where two readers differ on that, a second request can be smuggled. */
static enum body_state after(struct body *body, uint8_t byte)
{
	switch (body->state) {
	case BODY_SIZE_START:
	case BODY_SIZE:
		return in_size(body, byte);
	case BODY_EXTENSION:
		return in_line(byte, BODY_EXTENSION, BODY_SIZE_LF);
	case BODY_SIZE_LF:
		return expect(byte, '\n', body->left ? BODY_CHUNK : BODY_TRAILER_START);
	case BODY_CHUNK_CR:
		return expect(byte, '\r', BODY_CHUNK_LF);
	case BODY_CHUNK_LF:
		return expect(byte, '\n', BODY_SIZE_START);
	case BODY_TRAILER_START:
		return in_line(byte, BODY_TRAILER, BODY_LAST_LF);
	case BODY_TRAILER:
		return in_line(byte, BODY_TRAILER, BODY_TRAILER_LF);
	case BODY_TRAILER_LF:
		return expect(byte, '\n', BODY_TRAILER_START);
	case BODY_LAST_LF:
		return expect(byte, '\n', BODY_OVER);
	default:
		return BODY_INVALID;
	}
}

static bool is_in_content(const struct body *body)
{
	return body->state == BODY_COUNTED || body->state == BODY_CHUNK;
}

uint64_t body_skip(struct body *body, uint64_t most)
{
	uint64_t count = MIN(most, body->left);
	if ((body->left -= count) == 0)
		body->state = body->state == BODY_CHUNK ? BODY_CHUNK_CR : BODY_OVER;
	return count;
}

uint64_t body_skip_content(struct body *body)
{
	/* No upload comes near this, and a head's length can be added to it. */
	return is_in_content(body) ? body_skip(body, INT64_MAX / 2) : 0;
}

ssize_t body_advance(struct body *body, struct bytes in)
{
	size_t used = body->state == BODY_ENDLESS ? in.len : 0;
	while (used < in.len && body->state != BODY_OVER) {
		if (is_in_content(body))
			used += body_skip(body, in.len - used);
		else if ((body->state = after(body, in.at[used++])) == BODY_INVALID)
			return -1;
	}
	return (ssize_t)used;
}

static void put(struct body_copy *copy, struct bytes data)
{
	memcpy(copy->at + copy->len, data.at, data.len);
	copy->len += data.len;
}

static void put_framing(struct body_copy *copy, const char *text)
{
	if (copy->is_chunked)
		put(copy, bytes_of(text));
}

static enum body_state copy_size_line(struct body *body, uint8_t byte, struct body_copy *copy)
{
	bool is_digit = hex_digit(byte) >= 0;
	if (body->state == BODY_SIZE_START || (body->state == BODY_SIZE && is_digit))
		return in_size(body, byte);
	if (byte != '\n')
		return BODY_EXTENSION;
	char line[sizeof("ffffffffffffffff\r\n")];
	snprintf(line, sizeof(line), "%" PRIx64 "\r\n", body->left);
	put_framing(copy, line);
	return body->left ? BODY_CHUNK : BODY_TRAILER_START;
}

/* Takes one byte that is not content. A line ends at its line feed, and carriage returns count for nothing. */
static enum body_state copy_framing(struct body *body, uint8_t byte, struct body_copy *copy)
{
	if (body->state == BODY_SIZE_START || body->state == BODY_SIZE || body->state == BODY_EXTENSION)
		return copy_size_line(body, byte, copy);
	if (byte == '\r' || body->state == BODY_INVALID)
		return body->state;
	if (byte == '\n') {
		put_framing(copy, "\r\n");
		if (body->state == BODY_CHUNK_CR)
			return BODY_SIZE_START;
		return body->state == BODY_TRAILER ? BODY_TRAILER_START : BODY_OVER;
	}
	if (body->state == BODY_CHUNK_CR)
		return BODY_INVALID;
	put_framing(copy, (char[]){ iscntrl(byte) ? ' ' : (char)byte, '\0' });
	return BODY_TRAILER;
}

ssize_t body_copy_chunks(struct body *body, struct bytes in, struct body_copy *copy)
{
	size_t used = 0;
	while (used < in.len && body->state != BODY_OVER) {
		if (body->state == BODY_CHUNK) {
			struct bytes content = { in.at + used, MIN(in.len - used, body->left) };
			put(copy, content);
			used += (size_t)body_advance(body, content);
		} else if ((body->state = copy_framing(body, in.at[used++], copy)) == BODY_INVALID) {
			return -1;
		}
	}
	return (ssize_t)used;
}
