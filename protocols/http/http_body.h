/*
 * Follows the body of an HTTP/1 message to its end, and keeps none of it. A request's body is passed on as it is, so
 * its chunks must be exact. A response's chunks may be as untidy as clients allow, and are written anew.
 */
#pragma once

#include "common/bytes.h"

#include <sys/types.h>

enum body_state {
	BODY_OVER,
	BODY_COUNTED,
	BODY_ENDLESS,
	BODY_SIZE_START,
	BODY_SIZE,
	BODY_EXTENSION,
	BODY_SIZE_LF,
	BODY_CHUNK,
	BODY_CHUNK_CR,
	BODY_CHUNK_LF,
	BODY_TRAILER_START,
	BODY_TRAILER,
	BODY_TRAILER_LF,
	BODY_LAST_LF,
	BODY_INVALID,
};

struct body {
	enum body_state state;
	uint64_t left;
};

#define BODY_CHUNKED ((struct body){ BODY_SIZE_START, 0 })
#define BODY_UNTIL_CLOSE ((struct body){ BODY_ENDLESS, 0 })

struct body body_of_length(uint64_t length);

/* Returns how many of these bytes belong to the body, and moves past them; -1 if they break its framing. */
ssize_t body_advance(struct body *body, struct bytes in);

/* Within a counted body or a chunk: moves past at most so many bytes, unseen, and returns how many. */
uint64_t body_skip(struct body *body, uint64_t most);
/* Moves past the rest of a counted body or of a chunk, unseen, and returns its length. Elsewhere it returns 0. */
uint64_t body_skip_content(struct body *body);

/*
 * The most that body_copy_chunks() writes for so many bytes: each may be a bare line feed, and a size may be pending.
 */
#define BODY_COPY_MAX(length) (2 * (length) + sizeof("7fffffffffffffff"))

struct body_copy {
	bool is_chunked; /* or else only the content is written */
	uint8_t *at;
	size_t len;
};

/* As body_advance(), for a response's chunks. Appends them to `copy` in exact form, less their extensions. */
ssize_t body_copy_chunks(struct body *body, struct bytes in, struct body_copy *copy);
