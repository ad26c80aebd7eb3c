/*
 * One direction of a connection: moves bytes from one socket to another, and holds some only while the second is full.
 * Small messages are quicker copied, and large ones spliced through a pipe. The pipes are shared, so that a connection
 * costs only its two descriptors.
 */
#pragma once

#include "common/bytes.h"
#include "common/util.h"

#include <stdint.h>
#include <sys/types.h>

enum {
	PIPES_MAX = 8,
};

/* Pipes count against a quota that all of a user's programs share, so they are closed when they lie idle. */
struct pipe_pool {
	struct ev_loop *loop;
	ev_timer idle;
	bool was_used; /* since the timer last fired */
	struct pipe {
		int ends[2];
		bool is_open, is_lent;
	} pipes[PIPES_MAX];
};

struct flow {
	struct pipe *pipe; /* what it holds is here, */
	uint8_t *buffer;   /* or here from `offset` on */
	uint32_t offset, held;
	bool bulk; /* the last read was large, so the next goes through a pipe */
};

struct flow_step {
	bool ended;                   /* the source has no more */
	int source_error, sink_error; /* errnos, or 0 */
	size_t sent;
};

/* Reads once, and sends what it can. The flow holds nothing before. */
struct flow_step flow_move(struct flow *flow, struct pipe_pool *pool, int source, int sink);
/* The two halves of that, for a caller that looks at the bytes. The first adds to the *length bytes in the buffer. */
struct flow_step flow_read(int source, uint8_t *buffer, size_t size, size_t *length);
struct flow_step flow_send(struct flow *flow, int sink, struct bytes data);
/* Sends what it can of what it holds. */
struct flow_step flow_flush(struct flow *flow, int sink);
/* Reads once, and throws it away. */
struct flow_step flow_discard(int source);
/* Drops what it holds. */
void flow_clear(struct flow *flow);
