/*
 * Takes secrets out of the body of a response as it streams by.
 *
 * If a piece ends as a secret starts, that end is held until more comes, but for what the stand-in starts with too. A
 * body in gzip or deflate is searched unpacked. One in any other coding cannot be searched, and must not pass. Nor can
 * a part of a packed one.
 */
#pragma once

#include "policy/secrets.h"
#include "protocols/opened/packed_body.h"

/* Starts zeroed, but for the first two. With no set it changes nothing. */
struct echo_filter {
	const struct secrets *secrets;
	uint64_t set;

	bool is_packed; /* so the body's length may change */
	bool has_other_coding, is_part;
	struct queue tail; /* which may be the start of a secret */
	size_t tail_passed;
	struct packed_body packed;
};

/* Call for each field of the response's head, and then ask. */
void echo_filter_note(struct echo_filter *filter, struct bytes name, struct bytes value);
bool echo_filter_can_search(const struct echo_filter *filter);

/* Takes up to `count` bytes, and adds what may pass to `out`. Returns how many it has taken, or -1 if they are damaged.
 */
ssize_t echo_filter_take(struct echo_filter *filter, struct queue *in, size_t count, struct queue *out);
/* At the body's end. Returns false if that comes too early. */
bool echo_filter_finish(struct echo_filter *filter, struct queue *out);

/* It is then ready for another response. */
void echo_filter_reset(struct echo_filter *filter);
