/* One direction of a connection: moves bytes from one socket to another, and holds some only while the second is full.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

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
struct flow_step flow_move(struct flow *flow, int source, int sink);
/* Sends what it can of what it holds. */
struct flow_step flow_flush(struct flow *flow, int sink);
/* Reads once, and throws it away. */
struct flow_step flow_discard(int source);
/* Drops what it holds. */
void flow_clear(struct flow *flow);
