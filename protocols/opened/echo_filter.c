#include "protocols/opened/echo_filter.h"

#include "policy/masking.h"

#include <sys/param.h>

enum {
	PACKED_STEP = 1024, /* deflate packs at most about a thousand bytes into one */
	ROOM_STEP = 32 * 1024,
	WINDOW_BITS = 15,
	AS_GZIP = 16,
	AS_EITHER = 32,
};

void echo_filter_note(struct echo_filter *filter, struct bytes name, struct bytes value)
{
	bool is_content = bytes_is_any_case(name, "Content-Encoding");
	if (!filter->set ||
	    !(is_content || bytes_is_any_case(name, "Transfer-Encoding") || bytes_is_any_case(name, "grpc-encoding")))
		return;
	for (struct bytes word; bytes_word(&value, ", \t\r\n", &word);) {
		if (bytes_is_any_case(word, "identity") || bytes_is_any_case(word, "chunked"))
			continue;
		bool is_only = is_content && filter->coding == CODING_NONE;
		if (is_only && (bytes_is_any_case(word, "gzip") || bytes_is_any_case(word, "x-gzip")))
			filter->coding = CODING_GZIP;
		else
			filter->coding = is_only && bytes_is_any_case(word, "deflate") ? CODING_DEFLATE : CODING_OTHER;
	}
}

/* Calls inflate() or deflate() until it has no more to give. Returns its last result. */
static int run(int (*step)(z_stream *stream, int flush), z_stream *stream, int flush, struct queue *out)
{
	int result;
	do {
		stream->next_out = queue_room(out, ROOM_STEP);
		stream->avail_out = ROOM_STEP;
		result = step(stream, flush);
		out->len += ROOM_STEP - stream->avail_out;
	} while (result == Z_OK && !stream->avail_out);
	queue_drop(out, 0);
	return result;
}

static void pass(struct echo_filter *filter, struct bytes text, int flush, struct queue *out)
{
	if (!filter->has_streams) {
		queue_put(out, text);
	} else if (text.len || flush == Z_FINISH) {
		filter->packer.next_in = (uint8_t *)text.at;
		filter->packer.avail_in = (unsigned)text.len;
		run(deflate, &filter->packer, flush, out);
	}
}

static void search(struct echo_filter *filter, struct queue *in, size_t count, struct queue *out)
{
	struct queue *text = &filter->tail;
	queue_move(in, count, text);
	struct masked masked = mask_so_far(filter->secrets, filter->set, text->at, text->len);
	size_t passed = MAX(masked.safe, filter->tail_passed);
	if (!filter->has_streams && !filter->tail_passed && masked.settled == text->len)
		queue_move(text, text->len, out);
	else if (text->len) {
		pass(filter, (struct bytes){ text->at + filter->tail_passed, passed - filter->tail_passed },
		     Z_SYNC_FLUSH, out);
		queue_drop(text, masked.settled);
	}
	filter->tail_passed = passed - masked.settled;
}

static bool start_streams(struct echo_filter *filter)
{
	int format = WINDOW_BITS + (filter->coding == CODING_GZIP ? AS_GZIP : 0);
	filter->has_streams = true;
	return filter->coding != CODING_OTHER && inflateInit2(&filter->unpacker, WINDOW_BITS + AS_EITHER) == Z_OK &&
	       deflateInit2(&filter->packer, Z_NO_COMPRESSION, Z_DEFLATED, format, 1, Z_DEFAULT_STRATEGY) == Z_OK;
}

ssize_t echo_filter_take(struct echo_filter *filter, struct queue *in, size_t count, struct queue *out)
{
	if (!filter->set || !count)
		queue_move(in, count, out);
	else if (!filter->coding)
		search(filter, in, count, out);
	if (!filter->coding || !count)
		return (ssize_t)count;
	if (filter->has_streams ? filter->is_between_members && inflateReset(&filter->unpacker) != Z_OK
	                        : !start_streams(filter))
		return -1;
	struct queue text = { 0 };
	filter->unpacker.next_in = in->at;
	filter->unpacker.avail_in = (unsigned)(count = MIN(count, PACKED_STEP));
	int result = run(inflate, &filter->unpacker, Z_SYNC_FLUSH, &text);
	filter->is_between_members = result == Z_STREAM_END;
	search(filter, &text, text.len, out);
	count -= filter->unpacker.avail_in;
	queue_drop(in, count);
	return result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR ? (ssize_t)count : -1;
}

bool echo_filter_finish(struct echo_filter *filter, struct queue *out)
{
	if (filter->has_streams && !filter->is_between_members)
		return false;
	mask(filter->secrets, filter->set, filter->tail.at, filter->tail.len);
	queue_drop(&filter->tail, filter->tail_passed);
	pass(filter, queue_bytes(&filter->tail), Z_FINISH, out);
	echo_filter_reset(filter);
	return true;
}

void echo_filter_reset(struct echo_filter *filter)
{
	if (filter->has_streams) {
		inflateEnd(&filter->unpacker);
		deflateEnd(&filter->packer);
	}
	queue_clear(&filter->tail);
	*filter = (struct echo_filter){ filter->secrets, filter->set };
}
