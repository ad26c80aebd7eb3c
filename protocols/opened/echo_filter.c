#include "protocols/opened/echo_filter.h"

#include "policy/masking.h"

#include <sys/param.h>

enum {
	PACKED_STEP = 1024, /* deflate packs at most about a thousand bytes into one */
};

void echo_filter_note(struct echo_filter *filter, struct bytes name, struct bytes value)
{
	bool is_content = bytes_is_any_case(name, "Content-Encoding");
	filter->is_part |= bytes_is_any_case(name, "Content-Range");
	if (!filter->set ||
	    !(is_content || bytes_is_any_case(name, "Transfer-Encoding") || bytes_is_any_case(name, "grpc-encoding")))
		return;
	for (struct bytes word; bytes_word(&value, ", \t\r\n", &word);) {
		if (bytes_is_any_case(word, "identity") || bytes_is_any_case(word, "chunked"))
			continue;
		bool is_known = bytes_is_any_case(word, "gzip") || bytes_is_any_case(word, "x-gzip") ||
		                bytes_is_any_case(word, "deflate");
		filter->has_other_coding |= !is_content || !is_known || filter->is_packed;
		filter->is_packed = true;
	}
}

bool echo_filter_can_search(const struct echo_filter *filter)
{
	return !filter->has_other_coding && !(filter->is_packed && filter->is_part);
}

/* Returns whether it has found a secret. */
static bool search(struct echo_filter *filter, struct queue *in, size_t count, struct queue *out)
{
	struct queue *text = &filter->tail;
	queue_move(in, count, text);
	struct masked masked = mask_so_far(filter->secrets, filter->set, text->at, text->len);
	size_t passed = MAX(masked.safe, filter->tail_passed);
	if (!filter->tail_passed && masked.settled == text->len) {
		queue_move(text, text->len, out);
	} else {
		queue_put(out, (struct bytes){ text->at + filter->tail_passed, passed - filter->tail_passed });
		queue_drop(text, masked.settled);
	}
	filter->tail_passed = passed - masked.settled;
	return masked.has_changed;
}

/* A gzip header can hold text too, which is masked where it stands. */
static void pass_packed(struct echo_filter *filter, struct queue *text, bool has_changed, struct queue *out)
{
	size_t before = out->len;
	packed_body_pass(&filter->packed, text, has_changed, filter->tail.len > filter->tail_passed, out);
	if (!filter->packed.is_rewritten && out->len > before)
		mask(filter->secrets, filter->set, out->at + before, out->len - before);
}

ssize_t echo_filter_take(struct echo_filter *filter, struct queue *in, size_t count, struct queue *out)
{
	if (!filter->set)
		queue_move(in, count, out);
	else if (!filter->is_packed)
		search(filter, in, count, out);
	if (!filter->is_packed)
		return (ssize_t)count;
	struct bytes rest = { in->at, count = MIN(count, PACKED_STEP) };
	struct queue unpacked = { 0 }, searched = { 0 };
	int result;
	while ((result = packed_body_unpack(&filter->packed, &rest, &unpacked)) > 0)
		pass_packed(filter, &searched, search(filter, &unpacked, unpacked.len, &searched), out);
	queue_clear(&unpacked);
	queue_drop(in, count);
	return result < 0 ? -1 : (ssize_t)count;
}

bool echo_filter_finish(struct echo_filter *filter, struct queue *out)
{
	if (filter->packed.format && !filter->packed.is_at_end)
		return false;
	bool has_changed = mask(filter->secrets, filter->set, filter->tail.at, filter->tail.len);
	queue_drop(&filter->tail, filter->tail_passed);
	if (filter->packed.format) {
		packed_body_pass(&filter->packed, &filter->tail, has_changed, false, out);
		packed_body_finish(&filter->packed, out);
		struct queue *padding = &filter->packed.padding;
		mask(filter->secrets, filter->set, padding->at, padding->len);
		queue_move(padding, padding->len, out);
	}
	queue_move(&filter->tail, filter->tail.len, out);
	echo_filter_reset(filter);
	return true;
}

void echo_filter_reset(struct echo_filter *filter)
{
	packed_body_free(&filter->packed);
	queue_clear(&filter->tail);
	*filter = (struct echo_filter){ filter->secrets, filter->set };
}
