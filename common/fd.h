/* Descriptors, each with one owner: a parameter `int fd` is a loan, and `int *fd` is taken. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Closes *fd unless it is negative, leaves -1, and keeps errno. */
void fd_close(int *fd);

#define AUTO_CLOSE __attribute__((cleanup(fd_close)))

static inline int fd_move(int *fd)
{
	int moved = *fd;
	*fd = -1;
	return moved;
}

/* Closes a TCP socket so that its peer sees a reset. */
void fd_reset(int *fd);

/* An integer socket option. Both return a negative errno on failure. */
int fd_option(int fd, int level, int name);
int fd_set_option(int fd, int level, int name, int value);

/* Calls `visit` for each descriptor that a process has open (0 is this one), until it returns true. */
int fd_each(pid_t process, bool (*visit)(int fd, int folder, const char *name, void *context), void *context);

/* Closes all but `keep`. Standard streams that are not kept become /dev/null, so that nothing else lands on them. */
int fd_close_others(const int *keep, size_t count);

bool fd_is_listed(int fd, const int *list, size_t count);

/* Reads a whole file, a pipe too, into a new NUL-terminated buffer. Returns its length; -EFBIG above `limit`. */
ssize_t file_read(const char *path, size_t limit, char **out);

/* Writes `text` to an existing file in one call, as files under /proc need. */
int file_write(const char *path, const char *text);
