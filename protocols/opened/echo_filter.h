/*
 * Takes secrets out of the body of a response as it streams by.
 *
 * If a piece ends as a secret starts, that end is held until more comes, but for what the stand-in starts with too. A
 * body in gzip or deflate is unpacked, and packed again without compression, so that its fields stay true. One in any
 * other coding cannot be searched, and must not pass.
 */
#pragma once

#include "policy/secrets.h"
#include "protocols/opened/queue.h"

#include <zlib.h>

/* Starts zeroed, but for the first two. With no set it changes nothing. */
struct echo_filter {
	const struct secrets *secrets;
	uint64_t set;

	enum {
		CODING_NONE,
		CODING_GZIP,
		CODING_DEFLATE,
		CODING_OTHER,
	} coding;          /* unless it is none, the body's length changes */
	struct queue tail; /* which may be the start of a secret */
	size_t tail_passed;
	bool has_streams, is_between_members;
	z_stream unpacker, packer;
};

/* Call for each field of the response's head. */
void echo_filter_note(struct echo_filter *filter, struct bytes name, struct bytes value);

/*
 * Takes up to `count` bytes, and adds what may pass to `out`, which is at most about 1 MiB more. Returns how many it
 * has taken, or -1 if the body is damaged.
 */
ssize_t echo_filter_take(struct echo_filter *filter, struct queue *in, size_t count, struct queue *out);
/* At the body's end. Returns false if that comes too early. */
bool echo_filter_finish(struct echo_filter *filter, struct queue *out);

/* It is then ready for another response. */
void echo_filter_reset(struct echo_filter *filter);
