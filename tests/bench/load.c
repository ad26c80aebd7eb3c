/*
 * The benchmark's server and client.
 *
 * - `load serve PORT` echoes on PORT, answers once and closes on PORT+1, and pours out bytes on PORT+2.
 * - `load KIND HOST PORT SECONDS` prints a rate. KIND is round-trips, connections or bulk.
 * - `load interrupted HOST PORT SECONDS` connects under a 1 kHz timer, and prints how many in 10,000 fail with EINTR.
 * - `load interrupted-creations FILE 0 SECONDS` does the same for creating that file.
 * - `load hold HOST PORT 0` waits for its stdin to end. `trickle` in place of `hold` makes ten round trips a second
 *   meanwhile, on the last idle connection.
 *
 * With LOAD_IDLE=N, the client first opens N connections to the port below PORT, and leaves them idle. With
 * LOAD_HEAD=TEXT, HOST and PORT are a proxy's, and each connection starts with that request.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum service {
	ECHO,
	ONCE,
	POUR,
	SERVICES
};
enum {
	MESSAGE_SIZE = 64,
	TRICKLE_MILLISECONDS = 100,
	LISTENER = 1 << 8
};

static char buffer[256 * 1024];

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static int number(const char *text)
{
	return (int)strtol(text ?: "0", NULL, 10);
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void watch(int poller, int fd, unsigned role)
{
	struct epoll_event event = { role == POUR ? EPOLLOUT : EPOLLIN,
		                     { .u64 = (uint64_t)role << 32 | (unsigned)fd } };
	must(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static void serve_event(int poller, int fd, unsigned role)
{
	if (role & LISTENER) {
		watch(poller, (int)must(accept(fd, NULL, NULL), "accept"), role & ~LISTENER);
		return;
	}
	ssize_t size = role == POUR ? (ssize_t)sizeof(buffer) : read(fd, buffer, MESSAGE_SIZE);
	if (size <= 0 || write(fd, buffer, (size_t)size) < 0 || role == ONCE)
		close(fd);
}

static void serve(int port)
{
	int poller = (int)must(epoll_create1(0), "epoll");
	for (unsigned service = 0; service < SERVICES; service++) {
		int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
		struct sockaddr_in at = { AF_INET, htons((uint16_t)(port + service)) };
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
		must(bind(fd, (struct sockaddr *)&at, sizeof(at)), "bind");
		must(listen(fd, SOMAXCONN), "listen");
		watch(poller, fd, service | LISTENER);
	}
	puts("listening");
	fflush(stdout);
	for (struct epoll_event event;;)
		if (epoll_wait(poller, &event, 1, -1) == 1)
			serve_event(poller, (int)(event.data.u64 & UINT32_MAX), (unsigned)(event.data.u64 >> 32));
}

static void pass_proxy(int fd, const char *head)
{
	char reply[1024] = "";
	must(write(fd, head, strlen(head)), "write");
	/* Proxies send the reply in one piece. What follows it can only be bulk bytes, which nobody checks. */
	must(read(fd, reply, sizeof(reply) - 1), "read");
	if (!strstr(reply, " 200") || !strstr(reply, "\r\n\r\n"))
		errx(1, "the proxy said: %s", reply);
}

static int dial(const char *host, int port)
{
	const char *head = getenv("LOAD_HEAD");
	struct sockaddr_in to = { AF_INET, htons((uint16_t)port), { inet_addr(host) } };
	int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	setsockopt(fd, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	must(connect(fd, (struct sockaddr *)&to, sizeof(to)), "connect");
	if (head)
		pass_proxy(fd, head);
	return fd;
}

static void round_trip(int fd)
{
	must(write(fd, buffer, MESSAGE_SIZE), "write");
	if (recv(fd, buffer, MESSAGE_SIZE, MSG_WAITALL) != MESSAGE_SIZE)
		errx(1, "the reply was cut short");
}

static double step_round_trips(int fd, const char *host, int port)
{
	round_trip(fd);
	return 1;
}

static double step_connections(int unused, const char *host, int port)
{
	int fd = dial(host, port);
	round_trip(fd);
	must(read(fd, buffer, 1), "read"); /* the server closes first, as in HTTP */
	close(fd);
	return 1;
}

static double step_bulk(int fd, const char *host, int port)
{
	ssize_t got = read(fd, buffer, sizeof(buffer));
	if (got <= 0)
		errx(1, "the stream ended");
	return (double)got / (1024 * 1024);
}

static double measure(const char *kind, const char *host, int port, double seconds)
{
	bool is_lasting = strcmp(kind, "connections") != 0;
	double (*step)(int, const char *, int) = step_connections;
	if (is_lasting)
		step = strcmp(kind, "bulk") == 0 ? step_bulk : step_round_trips;
	int fd = is_lasting ? dial(host, port) : -1;
	double done = 0, start = now();
	while (now() < start + seconds)
		done += step(fd, host, port);
	return done / (now() - start);
}

static void on_tick(int signal_number)
{
}

/* The socket does not block, so with no jail this never fails. */
static bool is_connect_interrupted(const char *host, int port)
{
	struct sockaddr_in to = { AF_INET, htons((uint16_t)port), { inet_addr(host) } };
	int fd = (int)must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
	bool has_failed = connect(fd, (struct sockaddr *)&to, sizeof(to)) < 0 && errno != EINPROGRESS;
	must(has_failed && errno != EINTR ? -1 : 0, "connect");
	close(fd);
	return has_failed;
}

static bool is_creation_interrupted(const char *path, int unused)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
	if (fd < 0 && errno == EINTR)
		return true;
	close((int)must(fd, "open"));
	must(TEMP_FAILURE_RETRY(unlink(path)), "unlink");
	return false;
}

static double count_interrupted(bool (*is_interrupted)(const char *, int), const char *name, int port, double seconds)
{
	struct timeval millisecond = { .tv_usec = 1000 };
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ millisecond, millisecond }, NULL);
	double tried = 0, interrupted = 0, end = now() + seconds;
	do {
		interrupted += is_interrupted(name, port);
		tried++;
	} while (now() < end);
	return 10000 * interrupted / tried;
}

static void hold(int fd, bool trickles)
{
	puts("holding");
	fflush(stdout);
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, trickles ? TRICKLE_MILLISECONDS : -1) == 0)
		round_trip(fd);
}

int main(int argc, char **argv)
{
	struct rlimit descriptors;
	getrlimit(RLIMIT_NOFILE, &descriptors);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ descriptors.rlim_max, descriptors.rlim_max });
	signal(SIGPIPE, SIG_IGN);
	if (argc == 3)
		serve(number(argv[2]));
	if (argc != 5)
		errx(2, "see the head of load.c");
	int port = number(argv[3]), idle = -1;
	for (int i = number(getenv("LOAD_IDLE")); i > 0; i--)
		round_trip(idle = dial(argv[2], port - ONCE));
	bool trickles = strcmp(argv[1], "trickle") == 0;
	if (trickles || strcmp(argv[1], "hold") == 0)
		hold(idle, trickles);
	else if (strcmp(argv[1], "interrupted") == 0)
		printf("%f\n", count_interrupted(is_connect_interrupted, argv[2], port, strtod(argv[4], NULL)));
	else if (strcmp(argv[1], "interrupted-creations") == 0)
		printf("%f\n", count_interrupted(is_creation_interrupted, argv[2], 0, strtod(argv[4], NULL)));
	else
		printf("%f\n", measure(argv[1], argv[2], port, strtod(argv[4], NULL)));
	return 0;
}
