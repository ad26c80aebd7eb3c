/*
 * Unpacks a body in gzip or deflate so that it can be searched, and passes it on packed.
 *
 * A client may keep the packed bytes and check their sum, so they pass unchanged for as long as the text does. They are
 * held until one of deflate's blocks ends, and all its text is known to be clean. If the text changes, the body goes on
 * from the end of the last clean block, with blocks that store the text as it is, and a checksum to match.
 */
#pragma once

#include "protocols/opened/queue.h"

#include <zlib.h>

enum {
	PACKED_HELD_MAX = 16 * 1024 * 1024, /* bytes, with their text. After a larger block the text is stored too */
};

/* Starts zeroed. */
struct packed_body {
	enum {
		PACKED_UNSEEN,
		PACKED_GZIP,
		PACKED_ZLIB,
		PACKED_BARE, /* which some servers mean by "deflate" */
	} format;
	z_stream stream;
	bool is_at_end; /* of a member, of which there may be more */
	bool is_in_header, is_rewritten;
	struct queue padding; /* what follows the last member, for the caller to pass on */

	/* Since the end of the last clean block. */
	struct queue original, text;
	/* At that end, and once it is rewritten, at the end of what has passed. */
	unsigned bits; /* of the first byte in `original` that belong to that block */
	uLong checksum, length;
};

/*
 * Unpacks from `in` to the end of a block, or until `text` has some tens of kilobytes more. Returns 1 if it should be
 * called again, 0 if it needs more input, and -1 if the body is damaged.
 */
int packed_body_unpack(struct packed_body *body, struct bytes *in, struct queue *text);

/* After each such call, takes the text that may pass. It `is_behind` if some of what was unpacked is still held. */
void packed_body_pass(struct packed_body *body, struct queue *text, bool has_changed, bool is_behind,
                      struct queue *out);

/* Call once it is at its end, and all its text has been passed. */
void packed_body_finish(struct packed_body *body, struct queue *out);
void packed_body_free(struct packed_body *body);
