#include "nsbridge/body.h"

#include <ctype.h>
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

ssize_t body_advance(struct body *body, struct bytes in)
{
	size_t used = body->state == BODY_ENDLESS ? in.len : 0;
	while (used < in.len && body->state != BODY_OVER) {
		if (body->state == BODY_COUNTED || body->state == BODY_CHUNK) {
			size_t count = MIN(in.len - used, body->left);
			used += count;
			if ((body->left -= count) == 0)
				body->state = body->state == BODY_CHUNK ? BODY_CHUNK_CR : BODY_OVER;
		} else if ((body->state = after(body, in.at[used++])) == BODY_INVALID) {
			return -1;
		}
	}
	return (ssize_t)used;
}
