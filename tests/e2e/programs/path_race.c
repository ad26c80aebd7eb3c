/*
 * path_race CALL DECOY TARGET TRIES
 *
 * Makes a creating call again and again, while another thread keeps changing its path from DECOY to TARGET and back.
 * Prints how many calls succeeded, and how many were refused. It goes on until there has been one of each.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address = { AF_UNIX };
static const char *decoy, *target;

static void put(const char *path)
{
	volatile char *to = address.sun_path;
	do
		*to++ = *path;
	while (*path++);
}

_Noreturn static void *change_path(void *unused)
{
	for (;;) {
		put(target);
		sched_yield();
		put(decoy);
		sched_yield();
	}
}

static int closing(int fd, int result)
{
	int error = errno;
	close(fd);
	errno = error;
	return result;
}

static int make(const char *call, const char *path)
{
	int fd;
	if (strcmp(call, "open") == 0) {
		fd = open(path, O_WRONLY | O_CREAT, 0600);
		return closing(fd, fd);
	}
	if (strcmp(call, "bind") == 0) {
		fd = socket(AF_UNIX, SOCK_STREAM, 0);
		return closing(fd, bind(fd, (struct sockaddr *)&address, sizeof(address)));
	}
	if (strcmp(call, "mkdir") == 0)
		return mkdir(path, 0700);
	if (strcmp(call, "mknod") == 0)
		return mknod(path, S_IFREG | 0600, 0);
	if (strcmp(call, "symlink") == 0)
		return symlink("draft", path);
	if (strcmp(call, "link") == 0)
		return link("draft", path);
	return link("draft", "source") < 0 && errno != EEXIST ? -1 : rename("source", path);
}

int main(int count, char **arguments)
{
	if (count != 5)
		errx(2, "usage: path_race CALL DECOY TARGET TRIES");
	decoy = arguments[2];
	target = arguments[3];
	if (pthread_create(&(pthread_t){ 0 }, NULL, change_path, NULL))
		errx(1, "cannot start a thread");
	long allowed = 0, refused = 0;
	for (long left = strtol(arguments[4], NULL, 10); left > 0 || !allowed || !refused; left--) {
		int result = make(arguments[1], address.sun_path);
		allowed += result >= 0;
		refused += result < 0 && errno == EACCES;
		if (decoy[0] != '/')
			remove(decoy);
	}
	printf("%ld %ld\n", allowed, refused);
	return 0;
}
