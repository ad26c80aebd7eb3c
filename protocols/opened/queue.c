#include "protocols/opened/queue.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	SMALLEST_BLOCK = 1024
};

/* After a move there is room for half as much again as waits, so no byte is moved often. */
uint8_t *queue_room(struct queue *queue, size_t count)
{
	if (queue->block && (size_t)(queue->at - queue->block) + queue->len + count <= queue->size)
		return queue->at + queue->len;
	if (queue->block && queue->at > queue->block)
		memmove(queue->block, queue->at, queue->len);
	queue->size = MAX(queue->size, MAX(queue->len + queue->len / 2 + count, SMALLEST_BLOCK));
	uint8_t *block = realloc(queue->block, queue->size);
	if (!block)
		_exit(EXIT_FAILURE);
	queue->at = queue->block = block;
	return queue->at + queue->len;
}

void queue_put(struct queue *queue, struct bytes data)
{
	if (data.len)
		memcpy(queue_room(queue, data.len), data.at, data.len);
	queue->len += data.len;
}

void queue_printf(struct queue *queue, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		_exit(EXIT_FAILURE);
	queue_put(queue, bytes_of(text));
	free(text);
}

void queue_move(struct queue *from, size_t count, struct queue *to)
{
	if (!to->block && count == from->len) {
		*to = *from;
		*from = (struct queue){ 0 };
		return;
	}
	queue_put(to, (struct bytes){ from->at, count });
	queue_drop(from, count);
}

void queue_drop(struct queue *queue, size_t count)
{
	if ((queue->len -= count))
		queue->at += count;
	else
		queue_clear(queue);
}

void queue_clear(struct queue *queue)
{
	free(queue->block);
	*queue = (struct queue){ 0 };
}
