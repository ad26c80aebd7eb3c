/*
 * The least that any relay must do, as a floor for the benchmark. `bare_relay FROM TO` joins one connection at a time
 * on the loopback's port FROM to port TO. It never sleeps while that lasts, and makes no call but recv() and send().
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static struct sockaddr_in loopback(const char *port)
{
	return (struct sockaddr_in){ AF_INET, htons((uint16_t)strtol(port, NULL, 10)), { htonl(INADDR_LOOPBACK) } };
}

static bool pass_on(int from, int to)
{
	static char buffer[64 * 1024];
	ssize_t got = recv(from, buffer, sizeof(buffer), MSG_DONTWAIT);
	return got < 0 ? errno == EAGAIN : got > 0 && send(to, buffer, (size_t)got, MSG_NOSIGNAL) == got;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "see the head of bare_relay.c");
	struct sockaddr_in from = loopback(argv[1]), to = loopback(argv[2]);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&from, sizeof(from)) < 0 || listen(listener, SOMAXCONN) < 0)
		err(1, "listen");
	for (;;) {
		int client = accept(listener, NULL, NULL), server = socket(AF_INET, SOCK_STREAM, 0);
		if (client < 0 || connect(server, (struct sockaddr *)&to, sizeof(to)) < 0)
			err(1, "connect");
		setsockopt(client, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		setsockopt(server, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		while (pass_on(client, server) && pass_on(server, client))
			continue;
		close(client);
		close(server);
	}
}
