#include "protocols/opened/packed_body.h"

#include <endian.h>
#include <sys/param.h>

enum {
	TEXT_STEP = 32 * 1024,
	WINDOW_BITS = 15,
	AS_GZIP = 16,
	GZIP_FIRST_BYTE = 0x1f,
	/* In the data_type of zlib's stream. */
	UNUSED_BITS = 7,
	IN_LAST_BLOCK = 64,
	BETWEEN_BLOCKS = 128,
	BLOCK_HEADER_BITS = 3,
};

static bool start(struct packed_body *body, uint8_t first)
{
	body->format = first == GZIP_FIRST_BYTE ? PACKED_GZIP : (first & 15) == Z_DEFLATED ? PACKED_ZLIB : PACKED_BARE;
	body->is_in_header = body->format != PACKED_BARE;
	int bits = body->format == PACKED_GZIP   ? WINDOW_BITS + AS_GZIP
	           : body->format == PACKED_ZLIB ? WINDOW_BITS
	                                         : -WINDOW_BITS;
	return inflateInit2(&body->stream, bits) == Z_OK;
}

int packed_body_unpack(struct packed_body *body, struct bytes *in, struct queue *text)
{
	z_stream *stream = &body->stream;
	if (!in->len && (!body->format || body->is_at_end))
		return 0;
	if (body->is_at_end && (body->format != PACKED_GZIP || body->padding.len || in->at[0] != GZIP_FIRST_BYTE)) {
		queue_put(&body->padding, *in);
		return body->padding.len > PACKED_HELD_MAX ? -1 : 0;
	}
	if (body->format ? body->is_at_end && inflateReset(stream) != Z_OK : !start(body, in->at[0]))
		return -1;
	stream->next_in = (uint8_t *)in->at;
	stream->avail_in = (unsigned)in->len;
	stream->next_out = queue_room(text, TEXT_STEP);
	stream->avail_out = TEXT_STEP;
	int result = inflate(stream, Z_BLOCK);
	text->len += TEXT_STEP - stream->avail_out;
	queue_drop(text, 0);
	struct bytes used;
	if (bytes_take(in, in->len - stream->avail_in, &used) && !body->is_rewritten)
		queue_put(&body->original, used);
	body->is_at_end = result == Z_STREAM_END;
	if (body->is_in_header && body->original.len > PACKED_HELD_MAX)
		return -1;
	return result == Z_BUF_ERROR ? 0 : result == Z_OK || body->is_at_end ? 1 : -1;
}

static void put_length(struct queue *out, uint16_t length)
{
	const uint16_t pair[] = { htole16(length), htole16((uint16_t)~length) };
	queue_put(out, (struct bytes){ (const uint8_t *)pair, sizeof(pair) });
}

/* An empty stored block leads from within a byte to the start of the next. Its header is three zero bits. */
static void start_rewriting(struct packed_body *body, struct queue *out)
{
	const uint8_t header[2] = { body->bits ? body->original.at[0] & ((1U << body->bits) - 1) : 0 };
	queue_put(out, (struct bytes){ header, body->bits + BLOCK_HEADER_BITS > 8 ? 2 : 1 });
	put_length(out, 0);
	queue_clear(&body->original);
	body->is_rewritten = true;
}

static void store(struct packed_body *body, struct queue *out)
{
	for (uint16_t length; (length = (uint16_t)MIN(body->text.len, UINT16_MAX));) {
		body->checksum = (body->format == PACKED_GZIP ? crc32 : adler32)(body->checksum, body->text.at, length);
		body->length += length;
		queue_put(out, (struct bytes){ (const uint8_t[]){ 0 }, 1 });
		put_length(out, length);
		queue_move(&body->text, length, out);
	}
}

static void release(struct packed_body *body, struct queue *out)
{
	unsigned unused = body->is_at_end ? 0 : body->stream.data_type & UNUSED_BITS;
	queue_move(&body->original, body->original.len - (unused ? 1 : 0), out);
	queue_clear(&body->text);
	body->bits = unused ? 8 - unused : 0;
	body->checksum = body->stream.adler;
	body->length = body->stream.total_out;
	body->is_in_header = body->is_at_end;
}

void packed_body_pass(struct packed_body *body, struct queue *text, bool has_changed, bool is_behind, struct queue *out)
{
	queue_move(text, text->len, &body->text);
	bool is_too_large = !body->is_in_header && body->original.len + body->text.len > PACKED_HELD_MAX;
	if (!body->is_rewritten && (has_changed || is_too_large))
		start_rewriting(body, out);
	if (body->is_rewritten)
		store(body, out);
	else if (!is_behind &&
	         (body->is_at_end || (body->stream.data_type & (BETWEEN_BLOCKS | IN_LAST_BLOCK)) == BETWEEN_BLOCKS))
		release(body, out);
}

void packed_body_finish(struct packed_body *body, struct queue *out)
{
	if (!body->is_rewritten)
		return;
	queue_put(out, (struct bytes){ (const uint8_t[]){ 1 }, 1 }); /* the last block */
	put_length(out, 0);
	const uint32_t gzip[] = { htole32((uint32_t)body->checksum), htole32((uint32_t)body->length) };
	const uint32_t zlib = htobe32((uint32_t)body->checksum);
	if (body->format == PACKED_GZIP)
		queue_put(out, (struct bytes){ (const uint8_t *)gzip, sizeof(gzip) });
	else if (body->format == PACKED_ZLIB)
		queue_put(out, (struct bytes){ (const uint8_t *)&zlib, sizeof(zlib) });
}

void packed_body_free(struct packed_body *body)
{
	if (body->format)
		inflateEnd(&body->stream);
	queue_clear(&body->original);
	queue_clear(&body->text);
	queue_clear(&body->padding);
}
