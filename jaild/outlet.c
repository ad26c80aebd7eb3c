#include "jaild/outlet.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct line {
	STAILQ_ENTRY(line) link;
	size_t length;
	char text[];
};

void outlet_init(struct outlet *outlet, int fd)
{
	*outlet = (struct outlet){ .fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };
	STAILQ_INIT(&outlet->queue);
}

/* One write a line, so that the lines of several jails that append to one file stay whole. */
static int write_line(int fd, const struct line *line)
{
	for (size_t done = 0; done < line->length;) {
		ssize_t written = write(fd, line->text + done, line->length - done);
		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN) /* the command has made the stream non-blocking */
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

static void *write_lines(void *argument)
{
	struct outlet *outlet = argument;
	pthread_mutex_lock(&outlet->lock);
	for (;;) {
		struct line *line;
		while (!(line = STAILQ_FIRST(&outlet->queue)))
			pthread_cond_wait(&outlet->changed, &outlet->lock);
		pthread_mutex_unlock(&outlet->lock);
		int error = write_line(outlet->fd, line);
		pthread_mutex_lock(&outlet->lock);
		STAILQ_REMOVE_HEAD(&outlet->queue, link);
		outlet->queued_bytes -= line->length;
		outlet->queued_lines--;
		outlet->written_lines++;
		outlet->lost_lines += error != 0;
		outlet->error = outlet->error ?: error;
		free(line);
		pthread_cond_broadcast(&outlet->changed);
	}
	return NULL;
}

bool outlet_write(struct outlet *outlet, const char *text)
{
	size_t length = text ? strlen(text) : 0;
	pthread_mutex_lock(&outlet->lock);
	pthread_t thread;
	if (!outlet->has_thread)
		outlet->has_thread = pthread_create(&thread, NULL, write_lines, outlet) == 0;
	bool fits = text && outlet->has_thread && outlet->queued_bytes + length <= OUTLET_QUEUE_MAX;
	struct line *line = fits ? malloc(sizeof(*line) + length + 1) : NULL;
	if (line) {
		line->length = length;
		memcpy(line->text, text, length + 1);
		STAILQ_INSERT_TAIL(&outlet->queue, line, link);
		outlet->queued_bytes += length;
		outlet->queued_lines++;
		pthread_cond_broadcast(&outlet->changed);
	} else {
		outlet->lost_lines++;
	}
	bool is_alone = line && outlet->queued_lines == 1;
	pthread_mutex_unlock(&outlet->lock);
	return is_alone;
}

void outlet_settle(struct outlet *outlet, int milliseconds)
{
	pthread_mutex_lock(&outlet->lock);
	for (size_t before = outlet->written_lines - 1; outlet->queued_lines && outlet->written_lines != before;) {
		before = outlet->written_lines;
		struct timespec deadline;
		clock_gettime(CLOCK_MONOTONIC, &deadline);
		long nanoseconds = deadline.tv_nsec + milliseconds * 1000000L;
		deadline = (struct timespec){ deadline.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000 };
		while (outlet->written_lines == before &&
		       pthread_cond_clockwait(&outlet->changed, &outlet->lock, CLOCK_MONOTONIC, &deadline) == 0)
			continue;
	}
	pthread_mutex_unlock(&outlet->lock);
}

size_t outlet_losses(struct outlet *outlet, bool is_final, int *error)
{
	pthread_mutex_lock(&outlet->lock);
	size_t lost = outlet->lost_lines + (is_final ? outlet->queued_lines : 0);
	*error = outlet->error;
	pthread_mutex_unlock(&outlet->lock);
	return lost;
}
