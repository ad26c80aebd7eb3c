/*
 * Writes lines to a descriptor that may block. It is shared with other programs and so cannot be made non-blocking: a
 * thread, started with the first line, does the waiting.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

enum {
	LINE_WRITER_QUEUE_MAX = 8 * 1024 * 1024, /* bytes; lines beyond it are lost, and counted */
};

struct line_writer {
	int fd;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	STAILQ_HEAD(, line) queue;
	size_t queued_bytes, queued_lines, written_lines, lost_lines;
	int error; /* the first errno of a failed write */
	bool has_thread;
	bool removes_half_lines; /* from a file that fills up; set it before the first line */
};

void line_writer_init(struct line_writer *writer, int fd);

/* Returns whether the line is the only one waiting. NULL counts as a line lost. */
bool line_writer_write(struct line_writer *writer, const char *text);

/* Waits until all is written, or nothing has been for that long. */
void line_writer_settle(struct line_writer *writer, int milliseconds);

/* How many lines have been lost, with those still waiting if `is_final`, and the errno behind it or 0. */
size_t line_writer_losses(struct line_writer *writer, bool is_final, int *error);
