#include "jaild/report/line_writer.h"

#include "common/thread.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct line {
	STAILQ_ENTRY(line) link;
	size_t length;
	char text[];
};

void line_writer_init(struct line_writer *writer, int fd)
{
	*writer = (struct line_writer){ .fd = fd,
		                        .lock = PTHREAD_MUTEX_INITIALIZER,
		                        .changed = PTHREAD_COND_INITIALIZER };
	STAILQ_INIT(&writer->queue);
}

/*
 * A disk that fills up takes the start of a line and refuses the rest. That would break each reader of the file, and
 * spoil the next line too. The piece is cut off again, unless someone else has written after it.
 */
static void remove_half_line(int fd, size_t length)
{
	struct stat status;
	off_t end = lseek(fd, 0, SEEK_CUR), start = end - (off_t)length;
	if (start >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == end &&
	    ftruncate(fd, start) == 0)
		lseek(fd, start, SEEK_SET);
}

/* One write a line, so that the lines of several jails that append to one file stay whole. */
static int write_line(const struct line_writer *writer, const struct line *line)
{
	int fd = writer->fd;
	for (size_t done = 0; done < line->length;) {
		ssize_t written = write(fd, line->text + done, line->length - done);
		int error = errno;
		if (written >= 0) {
			done += (size_t)written;
		} else if (error == EAGAIN) { /* the command has made the stream non-blocking */
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
		} else if (error != EINTR) {
			if (done && writer->removes_half_lines)
				remove_half_line(fd, done);
			return error;
		}
	}
	return 0;
}

static void *write_lines(void *argument)
{
	struct line_writer *writer = argument;
	pthread_mutex_lock(&writer->lock);
	for (;;) {
		struct line *line;
		while (!(line = STAILQ_FIRST(&writer->queue)))
			pthread_cond_wait(&writer->changed, &writer->lock);
		pthread_mutex_unlock(&writer->lock);
		int error = write_line(writer, line);
		pthread_mutex_lock(&writer->lock);
		STAILQ_REMOVE_HEAD(&writer->queue, link);
		writer->queued_bytes -= line->length;
		writer->queued_lines--;
		writer->written_lines++;
		writer->lost_lines += error != 0;
		writer->error = writer->error ?: error;
		free(line);
		pthread_cond_broadcast(&writer->changed);
	}
	return NULL;
}

bool line_writer_write(struct line_writer *writer, const char *text)
{
	size_t length = text ? strlen(text) : 0;
	pthread_mutex_lock(&writer->lock);
	if (!writer->has_thread)
		writer->has_thread = thread_start(write_lines, writer) == 0;
	bool fits = text && writer->has_thread && writer->queued_bytes + length <= LINE_WRITER_QUEUE_MAX;
	struct line *line = fits ? malloc(sizeof(*line) + length + 1) : NULL;
	if (line) {
		line->length = length;
		memcpy(line->text, text, length + 1);
		STAILQ_INSERT_TAIL(&writer->queue, line, link);
		writer->queued_bytes += length;
		writer->queued_lines++;
		pthread_cond_broadcast(&writer->changed);
	} else {
		writer->lost_lines++;
	}
	bool is_alone = line && writer->queued_lines == 1;
	pthread_mutex_unlock(&writer->lock);
	return is_alone;
}

void line_writer_settle(struct line_writer *writer, int milliseconds)
{
	pthread_mutex_lock(&writer->lock);
	for (size_t before = writer->written_lines - 1; writer->queued_lines && writer->written_lines != before;) {
		before = writer->written_lines;
		struct timespec deadline = thread_deadline(milliseconds);
		while (writer->written_lines == before &&
		       pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC, &deadline) == 0)
			continue;
	}
	pthread_mutex_unlock(&writer->lock);
}

size_t line_writer_losses(struct line_writer *writer, bool is_final, int *error)
{
	pthread_mutex_lock(&writer->lock);
	size_t lost = writer->lost_lines + (is_final ? writer->queued_lines : 0);
	*error = writer->error;
	pthread_mutex_unlock(&writer->lock);
	return lost;
}
