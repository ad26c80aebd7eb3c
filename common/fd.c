#include "common/fd.h"

#include "common/util.h"
#include "common/wipe.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void fd_close(int *fd)
{
	if (*fd < 0)
		return;
	int saved = errno;
	close(fd_move(fd));
	errno = saved;
}

void fd_reset_on_close(int fd, bool resets)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = resets }, sizeof(struct linger));
}

void fd_reset(int *fd)
{
	if (*fd >= 0)
		fd_reset_on_close(*fd, true);
	fd_close(fd);
}

void fd_disconnect(int *fd, bool resets)
{
	if (*fd < 0)
		return;
	if (resets)
		(void)!connect(*fd, &(struct sockaddr){ AF_UNSPEC }, sizeof(struct sockaddr));
	else
		shutdown(*fd, SHUT_RDWR);
	fd_reset_on_close(*fd, resets);
	fd_close(fd);
}

int fd_option(int fd, int level, int name)
{
	int value = 0;
	return getsockopt(fd, level, name, &value, &(socklen_t){ sizeof(value) }) < 0 ? -errno : value;
}

int fd_set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) < 0 ? -errno : 0;
}

int fd_each(void (*visit)(int fd, const void *context), const void *context)
{
	DIR *folder = opendir("/proc/self/fd");
	if (!folder)
		return -errno;
	for (struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		if (entry->d_name[0] != '.' && fd != dirfd(folder))
			visit(fd, context);
	}
	closedir(folder);
	return 0;
}

bool fd_is_socket(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
}

bool fd_leads_to_paths(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && (S_ISDIR(status.st_mode) || fcntl(fd, F_GETFL) & O_PATH);
}

bool fd_is_listed(int fd, const int *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == fd)
			return true;
	return false;
}

int fd_close_others(const int *keep, size_t count)
{
	for (unsigned first = STDERR_FILENO + 1, next = 0; next != UINT_MAX; first = next + 1) {
		next = UINT_MAX;
		for (size_t i = 0; i < count; i++)
			if ((unsigned)keep[i] >= first && (unsigned)keep[i] < next)
				next = (unsigned)keep[i];
		if (next > first && syscall(SYS_close_range, first, next - 1, 0) < 0)
			return -errno;
	}
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fd_is_listed(fd, keep, count) && (null < 0 || dup3(null, fd, O_CLOEXEC) < 0))
			return -errno;
	return 0;
}

int fd_open_at(int folder, const char *path, int flags)
{
	int fd = openat(folder, path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

bool fd_is_same_file(int first, int second)
{
	struct stat a, b;
	return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

const char *fd_link(int fd, char out[FD_LINK_MAX])
{
	snprintf(out, FD_LINK_MAX, "/proc/self/fd/%d", fd);
	return out;
}

ssize_t fd_read_all(int fd, size_t limit, char **out)
{
	AUTO_WIPE char *text = NULL;
	for (size_t length = 0, room = 0; length <= limit;) {
		if (length == room) {
			room = room ? 2 * room : 4096;
			char *grown = malloc(room + 1);
			if (!grown)
				return -ENOMEM;
			if (text)
				memcpy(grown, text, length);
			free_wiped(text);
			text = grown;
		}
		ssize_t got = read(fd, text + length, room - length);
		if (got < 0)
			return -errno;
		if (got == 0) {
			text[length] = '\0';
			*out = text;
			text = NULL;
			return (ssize_t)length;
		}
		length += (size_t)got;
	}
	return -EFBIG;
}

ssize_t file_read(const char *path, size_t limit, char **out)
{
	AUTO_CLOSE int fd = fd_open_at(AT_FDCWD, path, O_RDONLY | O_NOCTTY);
	return fd < 0 ? fd : fd_read_all(fd, limit, out);
}

int fd_of_bytes(const void *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("jaild", MFD_CLOEXEC);
	ssize_t written = fd < 0 ? -1 : pwrite(fd, data, size, 0);
	return written < 0 ? -errno : (size_t)written < size ? -EFBIG : fd_move(&fd);
}

int file_write(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

void folder_make(const char *path)
{
	char way[PATH_MAX];
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		*(char *)mempcpy(way, path, (size_t)(end - path)) = '\0';
		mkdir(way, S_IRWXU);
	}
}
