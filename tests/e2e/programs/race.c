/*
 * Connects COUNT times while a second thread changes what the call means, and prints how often each result came. A
 * place is a port of 127.0.0.1 or a path. race COUNT address PLACE OTHER_PLACE the thread rewrites the address race
 * COUNT descriptor PLACE [FD] the thread swaps a UDP socket with a new stream socket, or with FD
 */
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
	SWAPPED_FD = 100,
	STREAM_FD,
	UDP_FD,
	ERRNOS = 4096
};

union place {
	struct sockaddr any;
	struct sockaddr_in ip;
	struct sockaddr_un path;
};

static union place places[2], shared;
static bool swaps_descriptor;
static atomic_bool is_over;

static int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static union place place_of(const char *text)
{
	union place place = { .path.sun_family = AF_UNIX };
	if (text[0] == '/')
		snprintf(place.path.sun_path, sizeof(place.path.sun_path), "%s", text);
	else
		place.ip = (struct sockaddr_in){ AF_INET, htons(number(text)), { htonl(INADDR_LOOPBACK) } };
	return place;
}

/* It naps between changes: a thread that wakes gets a processor in mid-call even where there is only one. */
static void *meddle(void *unused)
{
	prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
	for (int turn = 0; !is_over; turn = !turn) {
		if (swaps_descriptor)
			dup2(turn ? STREAM_FD : UDP_FD, SWAPPED_FD);
		else
			shared = places[turn];
		nanosleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
	}
	return NULL;
}

static void open_as(int fd, int family, int type)
{
	int made = socket(family, type, 0);
	/* Closing resets, so that no port is held in TIME_WAIT. */
	if (made < 0 || setsockopt(made, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger)) < 0 ||
	    dup2(made, fd) < 0)
		err(1, "socket");
	close(made);
}

int main(int argc, char **argv)
{
	static int results[ERRNOS];
	if (argc < 4)
		errx(2, "see the usage in race.c");
	swaps_descriptor = strcmp(argv[2], "descriptor") == 0;
	shared = places[0] = place_of(argv[3]);
	int family = shared.any.sa_family;
	open_as(UDP_FD, AF_INET, SOCK_DGRAM);
	open_as(STREAM_FD, family, SOCK_STREAM);
	dup2(UDP_FD, SWAPPED_FD);
	if (argc > 4 && swaps_descriptor)
		dup2(number(argv[4]), STREAM_FD);
	else if (argc > 4)
		places[1] = place_of(argv[4]);

	pthread_t thread;
	if (pthread_create(&thread, NULL, meddle, NULL) != 0)
		errx(1, "cannot start a thread");
	for (int left = number(argv[1]); left > 0; left--) {
		int result = connect(swaps_descriptor ? SWAPPED_FD : STREAM_FD, &shared.any, sizeof(shared.path));
		results[result == 0 ? 0 : errno]++;
		if (result == 0 && !swaps_descriptor)
			open_as(STREAM_FD, family, SOCK_STREAM);
	}
	is_over = true;
	pthread_join(thread, NULL);

	printf("{");
	for (int error = 0; error < ERRNOS; error++)
		if (results[error])
			printf("'%s': %d, ", error ? strerrorname_np(error) : "ok", results[error]);
	puts("}");
	return 0;
}
