#include "common/wire.h"

#include <string.h>

static size_t put_text(uint8_t *out, const char *text)
{
	size_t length = text ? strnlen(text, WIRE_TEXT_MAX - 1) : 0;
	if (length)
		memcpy(out, text, length);
	out[length] = '\0';
	return length + 1;
}

size_t wire_encode(const struct message *message, uint8_t out[WIRE_MESSAGE_MAX])
{
	memcpy(out, message, WIRE_HEADER_SIZE);
	size_t length = WIRE_HEADER_SIZE + put_text(out + WIRE_HEADER_SIZE, message->text);
	return length + put_text(out + length, message->detail);
}

bool wire_decode(struct bytes in, struct message *out)
{
	struct bytes header, text, detail;
	if (!bytes_take(&in, WIRE_HEADER_SIZE, &header) || !bytes_until(&in, '\0', &text) ||
	    !bytes_until(&in, '\0', &detail) || in.len || text.len >= WIRE_TEXT_MAX || detail.len >= WIRE_TEXT_MAX)
		return false;
	struct message message = { .text = (const char *)text.at, .detail = (const char *)detail.at };
	memcpy(&message, header.at, header.len);
	if (message.type >= MSG_TYPES || message.verdict >= VERDICTS || message.route >= ROUTES ||
	    message.reason >= REASONS || !memchr(message.caller.program, '\0', PROGRAM_MAX))
		return false;
	*out = message;
	return true;
}
