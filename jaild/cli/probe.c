/*
 * jaild probe: one connect, and an exit status that tells "denied" from "down".
 *
 * A forwarder, such as Docker's userland proxy or ssh -L, accepts first and dials afterwards. While the server behind
 * it is still starting, it hangs up without a word. So --wait watches each connection for a moment, and counts that as
 * down. A plain probe does not: some live servers hang up too, and a health check restarts whatever it calls down.
 */
#include "common/exit_status.h"
#include "common/fd.h"
#include "jaild/cli/commands.h"
#include "jaild/cli/operand.h"
#include "jaild/report/say.h"
#include "nsbridge/outbound/dial.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static const double CONNECT_SECONDS = 10; /* a host that says nothing for this long is down */
static const double LAST_CONNECT_SECONDS = 1;
static const double RETRY_SECONDS = 0.1;
static const int HANG_UP_MILLISECONDS = 500; /* a connection that lasts this long has a server behind it */

struct probe {
	struct ev_loop *loop;
	int result;
};

static void on_done(void *owner, int error, int *fd)
{
	struct probe *probe = owner;
	probe->result = error ? -error : fd_move(fd);
	ev_break(probe->loop, EVBREAK_ALL);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	on_done(timer->data, ETIMEDOUT, NULL);
}

/* Through libc, as any other program here would. */
static struct address_list resolve(const struct destination *to)
{
	if (to->kind != HOST_NAME)
		return destination_addresses(to);
	struct address_list addresses = { 0 };
	struct addrinfo *found;
	if (getaddrinfo(to->host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found) != 0)
		return addresses;
	for (const struct addrinfo *info = found; info; info = info->ai_next) {
		union socket_address raw;
		struct endpoint endpoint;
		memcpy(&raw, info->ai_addr, info->ai_addrlen);
		if (endpoint_from_socket_address(&raw, info->ai_addrlen, &endpoint))
			address_list_add(&addresses, &endpoint.address);
	}
	freeaddrinfo(found);
	return addresses;
}

/* Both return the socket, or a negative errno. */
static int connect_tcp(struct ev_loop *loop, const struct destination *to, double seconds)
{
	struct probe probe = { loop, -EINPROGRESS };
	struct address_list addresses = resolve(to);
	struct dial dial;
	ev_timer deadline;
	ev_init(&deadline, on_deadline);
	deadline.data = &probe;
	ev_now_update(loop);
	timer_restart(loop, &deadline, seconds);
	dial_start(&dial, &(struct dialler){ loop, INT_MAX }, &addresses, to->port, on_done, &probe);
	if (probe.result == -EINPROGRESS)
		ev_run(loop, 0);
	dial_stop(&dial);
	ev_timer_stop(loop, &deadline);
	return probe.result;
}

static int connect_unix(const struct sockaddr_un *to, double seconds)
{
	static const int types[] = { SOCK_STREAM, SOCK_SEQPACKET };
	struct timeval limit = { .tv_sec = (time_t)seconds };
	for (size_t i = 0; i < COUNT(types); i++) {
		AUTO_CLOSE int fd = socket(AF_UNIX, types[i] | SOCK_CLOEXEC, 0);
		if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) == 0 &&
		    connect(fd, (const struct sockaddr *)to, sizeof(*to)) == 0)
			return fd_move(&fd);
		if (errno != EPROTOTYPE)
			break;
	}
	return -errno;
}

/* Whether the peer closes or resets the connection before it has said anything. */
static bool hangs_up(int fd)
{
	struct pollfd watched = { .fd = fd, .events = POLLIN | POLLRDHUP };
	return poll(&watched, 1, HANG_UP_MILLISECONDS) > 0 && watched.revents & (POLLRDHUP | POLLHUP | POLLERR) &&
	       recv(fd, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT) <= 0;
}

static int read_operand(const struct options *options, struct operand *operand, struct sockaddr_un *path,
                        struct fault *fault)
{
	if (options->operand_count != 1)
		return fault_set(fault, 0, "jaild probe localhost:5432", "probe takes one HOST:PORT or unix:PATH");
	int result = operand_parse(options->operands[0], operand, fault);
	if (result == 0 && operand->path &&
	    !bytes_copy(bytes_of(operand->path), path->sun_path, sizeof(path->sun_path)))
		return fault_set(fault, 0, "a path relative to its folder", "a socket's path may have %zu bytes",
		                 sizeof(path->sun_path) - 1);
	return result;
}

int probe_main(struct options *options)
{
	struct fault fault;
	struct operand operand = { 0 };
	struct sockaddr_un path = { .sun_family = AF_UNIX };
	if (read_operand(options, &operand, &path, &fault) < 0)
		return say_fault(&fault);
	struct ev_loop *loop = loop_new();
	int result = loop ? -ECONNREFUSED : -ENOBUFS;
	for (double end = ev_time() + options->wait_seconds; loop; ev_sleep(RETRY_SECONDS)) {
		double left = options->wait_seconds ? MAX(end - ev_time(), LAST_CONNECT_SECONDS) : CONNECT_SECONDS;
		double seconds = MIN(left, CONNECT_SECONDS);
		result = operand.path ? connect_unix(&path, seconds) : connect_tcp(loop, &operand.to, seconds);
		if (result >= 0 && options->wait_seconds && hangs_up(result)) {
			close(result);
			result = -ECONNRESET;
		}
		if (result >= 0 || result == -EACCES || result == -EPERM || ev_time() >= end)
			break;
	}
	if (loop)
		ev_loop_destroy(loop);
	if (result == -ENOBUFS) { /* which says nothing about the service */
		fault_set(&fault, ENOBUFS, NULL, "cannot probe");
		return say_fault(&fault);
	}
	bool is_denied = result == -EACCES || result == -EPERM;
	puts(result >= 0 ? "up" : is_denied ? "denied" : "down");
	if (result >= 0)
		close(result);
	return result >= 0 ? EXIT_SUCCESS : is_denied ? STATUS_DENIED : EXIT_FAILURE;
}
