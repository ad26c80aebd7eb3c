/* Follows the body of an HTTP/1 message to its end, without changing or keeping any of it. */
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
