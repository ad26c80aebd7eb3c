/*
 * Tells from a client's first bytes whether some server could take them for TLS or HTTP.
 *
 * It is generous where the parsers are strict: what a lenient server accepts must reach a parser, and be refused there,
 * and not slip by as another protocol. It sees each byte once and keeps only the first few, so no amount of padding
 * makes it give up.
 */
#pragma once

#include "common/bytes.h"

enum opening_kind {
	OPENING_UNDECIDED,
	OPENING_LIKELY, /* undecided too, but just what a hello or a request starts with */
	OPENING_TLS,
	OPENING_HTTP,
	OPENING_OTHER,
};

enum {
	OPENING_KEPT = 11, /* the header of an SSL 2 hello, which is longer than any usual method */
};

/* Starts zeroed. */
struct opening {
	enum {
		OPENING_AT_START,
		OPENING_IN_BINARY,
		OPENING_IN_BLANKS,
		OPENING_IN_METHOD,
		OPENING_BEFORE_TARGET,
		OPENING_IN_LINE,
		OPENING_IN_FIELDS, /* after a line that had a method and a target, but no version */
	} state;
	uint8_t first[OPENING_KEPT]; /* of a binary header or the method, */
	size_t count;
	uint8_t last[sizeof("https://") -
	             1];      /* and of the line, with every blank as a space, or of the fields, with none */
	size_t target_length; /* of the line from its target on */
};

/* Takes the next byte. It must not be called again once the kind is decided. */
enum opening_kind opening_take(struct opening *opening, uint8_t byte);

/* The kind of all that a client has sent so far. */
enum opening_kind opening_of(struct bytes first);
