/*
 * Descriptors, each with one owner. A parameter `int fd` is a loan. A parameter `int *fd` is taken, and left as -1. A
 * descriptor that is returned is the caller's, and a negative errno stands in its place on failure. Each is
 * close-on-exec from birth.
 */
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

/* Whether closing a TCP socket, even by the death of the process, resets the connection. */
void fd_reset_on_close(int fd, bool resets);

/* Closes a TCP socket so that its peer sees a reset. */
void fd_reset(int *fd);

/* Ends the connection for every process that has the socket, in order or with a reset, and closes it. */
void fd_disconnect(int *fd, bool resets);

/* An integer socket option. Both return a negative errno on failure. */
int fd_option(int fd, int level, int name);
int fd_set_option(int fd, int level, int name, int value);

/* Calls `visit` for each descriptor that this process has open. */
int fd_each(void (*visit)(int fd, const void *context), const void *context);

/* Closes all but `keep`. Standard streams that are not kept become /dev/null, so that nothing else lands on them. */
int fd_close_others(const int *keep, size_t count);

bool fd_is_socket(int fd);
bool fd_is_same_file(int first, int second);
/* Whether it is a folder or an O_PATH descriptor. Either leads into the mounts that it was opened in. */
bool fd_leads_to_paths(int fd);

bool fd_is_listed(int fd, const int *list, size_t count);

/* Close-on-exec. Returns a negative errno on failure. */
int fd_open_at(int folder, const char *path, int flags);

enum {
	FD_LINK_MAX = sizeof("/proc/self/fd/-2147483648")
};

/* The path by which this process can name the descriptor's file. Returns `out`. */
const char *fd_link(int fd, char out[FD_LINK_MAX]);

/*
 * Both read a whole file, a pipe too, into a new NUL-terminated buffer. They return its length; -EFBIG above `limit`.
 */
ssize_t fd_read_all(int fd, size_t limit, char **out);
ssize_t file_read(const char *path, size_t limit, char **out);

/* Returns a file with no name that holds those bytes, to be read from its start. */
int fd_of_bytes(const void *data, size_t size);

/* Writes `text` to an existing file in one call, as files under /proc need. */
int file_write(const char *path, const char *text);

/* Makes an absolute path a folder for this user alone, with those above it, as far as it can. */
void folder_make(const char *path);
