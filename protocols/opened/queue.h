/*
 * Bytes that wait their turn. An empty queue holds no memory. Each user limits what it puts in, so if memory runs out
 * all the same, the process ends, and the jail with it.
 */
#pragma once

#include "common/bytes.h"
#include "common/util.h"

/* Starts zeroed. */
struct queue {
	uint8_t *at; /* the first byte that waits */
	size_t len;
	uint8_t *block;
	size_t size;
};

/* Returns room for so many bytes after the last. Whoever fills some adds to `len`, and then calls queue_drop(). */
uint8_t *queue_room(struct queue *queue, size_t count);
void queue_put(struct queue *queue, struct bytes data);
void queue_printf(struct queue *queue, const char *format, ...) PRINTF(2);
/* Moves the first `count` bytes to the end of another. */
void queue_move(struct queue *from, size_t count, struct queue *to);
void queue_drop(struct queue *queue, size_t count);
void queue_clear(struct queue *queue);

static inline struct bytes queue_bytes(const struct queue *queue)
{
	return (struct bytes){ queue->at, queue->len };
}
