#include "seccomp/door.h"

#include "common/fd.h"

#include <errno.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <poll.h>

enum {
	/* A handshake on `lo` is over when connect() returns, unless the kernel has put off its packet work. */
	HANDSHAKE_MILLISECONDS = 100,
	HANDSHAKE_TRIES = 20,
	LISTEN_BACKLOG = 16,
};

struct stall {
	LIST_ENTRY(stall) link;
	struct endpoint at;
	int fd;
	size_t knocks;
};

int door_bind(const struct endpoint *at, int type)
{
	AUTO_CLOSE int fd = endpoint_socket(at, type);
	if (fd < 0)
		return fd;
	int result = 0;
	if (!address_is_loopback(&at->address))
		result = address_is_v4(&at->address) ? fd_set_option(fd, SOL_IP, IP_TRANSPARENT, 1)
		                                     : fd_set_option(fd, SOL_IPV6, IPV6_TRANSPARENT, 1);
	/* In repair mode a bind succeeds beside a wildcard listener, or a client that has the port as its source. */
	if (type == SOCK_STREAM)
		result = result ?: fd_set_option(fd, SOL_TCP, TCP_REPAIR, TCP_REPAIR_ON);
	return result ?: endpoint_bind(fd, at) ?: fd_move(&fd);
}

/* SO_REUSEADDR lets a server inside have the port while this connection, or its TIME_WAIT, lasts. */
static int end_repair(int fd)
{
	return fd_set_option(fd, SOL_TCP, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP)
	               ?: fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
}

static int listen_at(const struct endpoint *at, bool drop_all)
{
	AUTO_CLOSE int fd = door_bind(at, SOCK_STREAM);
	if (fd < 0)
		return fd;
	struct sock_fprog drop = { 1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0) };
	if (drop_all && setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &drop, sizeof(drop)) < 0)
		return -errno;
	return listen(fd, LISTEN_BACKLOG) < 0 ? -errno : fd_move(&fd);
}

static int start_connecting(struct call *call, struct endpoint *from, int *progress)
{
	fd_set_option(call->fd, SOL_TCP, TCP_FASTOPEN_CONNECT, 0); /* it would put off the SYN until the first write */
	*progress = call_try(call);
	return *progress == 0 || *progress == -EINPROGRESS ? endpoint_of_socket(call->fd, from) : *progress;
}

static bool await(int fd, short events)
{
	return poll(&(struct pollfd){ fd, events, 0 }, 1, HANDSHAKE_MILLISECONDS) > 0;
}

static int accept_from(int listener, const struct endpoint *from)
{
	for (int tries = 0; tries < HANDSHAKE_TRIES; tries++) {
		union socket_address raw = { 0 };
		socklen_t length = sizeof(raw);
		struct endpoint peer;
		AUTO_CLOSE int fd = accept4(listener, &raw.any, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (fd < 0 && errno != EAGAIN)
			return -errno;
		if (fd < 0)
			await(listener, POLLIN);
		else if (end_repair(fd) == 0 && endpoint_from_socket_address(&raw, length, &peer) &&
		         endpoint_equal(&peer, from))
			return fd_move(&fd);
		fd_reset(&fd); /* a SYN that was sent again by some other socket */
	}
	return -ETIMEDOUT;
}

static struct stall *find_stall(const struct stalls *stalls, const struct endpoint *at)
{
	struct stall *stall;
	LIST_FOREACH(stall, stalls, link)
		if (endpoint_equal(&stall->at, at))
			break;
	return stall;
}

bool door_is_stalled(const struct stalls *stalls, const struct endpoint *at)
{
	return find_stall(stalls, at) != NULL;
}

int door_open(struct stalls *stalls, struct call *call, const struct endpoint *to, int *progress)
{
	if (door_is_stalled(stalls, to)) { /* a second listener might not be the one that gets the SYN */
		struct knock knock;
		int result = door_knock(stalls, call, to, &knock);
		if (result < 0)
			return result;
		*progress = -EINPROGRESS;
		result = door_accept(&knock);
		if (result < 0)
			door_refuse(&knock);
		door_leave(&knock);
		return result;
	}
	struct endpoint from;
	AUTO_CLOSE int listener = listen_at(to, false);
	if (listener < 0)
		return listener;
	return start_connecting(call, &from, progress) ?: accept_from(listener, &from);
}

static int join_stall(struct stalls *stalls, struct knock *knock)
{
	struct stall *stall = find_stall(stalls, &knock->to);
	if (!stall) {
		AUTO_CLOSE int fd = listen_at(&knock->to, true);
		if (fd < 0)
			return fd;
		if (!(stall = malloc(sizeof(*stall))))
			return -ENOBUFS;
		*stall = (struct stall){ .at = knock->to, .fd = fd_move(&fd) };
		LIST_INSERT_HEAD(stalls, stall, link);
	}
	stall->knocks++;
	knock->stall = stall;
	return 0;
}

void door_leave(struct knock *knock)
{
	struct stall *stall = knock->stall;
	knock->stall = NULL;
	if (!stall || --stall->knocks)
		return;
	LIST_REMOVE(stall, link);
	fd_close(&stall->fd);
	free(stall);
}

static int read_sequence(int fd, uint32_t *out)
{
	int reuse = fd_option(fd, SOL_SOCKET, SO_REUSEADDR); /* which repair mode overwrites */
	int result = fd_set_option(fd, SOL_TCP, TCP_REPAIR, TCP_REPAIR_ON);
	result = result ?: fd_set_option(fd, SOL_TCP, TCP_REPAIR_QUEUE, TCP_SEND_QUEUE);
	if (result == 0 && getsockopt(fd, SOL_TCP, TCP_QUEUE_SEQ, out, &(socklen_t){ sizeof(*out) }) < 0)
		result = -errno;
	fd_set_option(fd, SOL_TCP, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP);
	fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, reuse > 0);
	return result;
}

int door_knock(struct stalls *stalls, struct call *call, const struct endpoint *to, struct knock *out)
{
	struct knock knock = { .to = *to };
	int progress;
	int result = join_stall(stalls, &knock);
	result = result ?: start_connecting(call, &knock.from, &progress);
	result = result ?: read_sequence(call->fd, &knock.sequence);
	if (result < 0)
		door_leave(&knock);
	else
		*out = knock;
	return result;
}

/* Two sockets that connect to each other at once are joined: TCP's simultaneous open. */
int door_accept(const struct knock *knock)
{
	AUTO_CLOSE int fd = door_bind(&knock->to, SOCK_STREAM);
	if (fd < 0)
		return fd;
	int result = end_repair(fd) ?: endpoint_connect(fd, &knock->from);
	for (int tries = 0; result == -EINPROGRESS || result == -EALREADY; tries++) {
		if (tries == HANDSHAKE_TRIES)
			return -ETIMEDOUT;
		await(fd, POLLOUT);
		result = endpoint_connect(fd, &knock->from);
	}
	return result ?: fd_move(&fd);
}

/*
 * In repair mode a socket is connected with no packet sent, at sequence numbers of our choosing. Aborting it sends the
 * reset that the SYN is owed. Should this fail, the next SYN finds no listener and is refused.
 */
void door_refuse(const struct knock *knock)
{
	int fd = door_bind(&knock->to, SOCK_STREAM);
	if (fd < 0)
		return;
	fd_set_option(fd, SOL_TCP, TCP_REPAIR_QUEUE, TCP_RECV_QUEUE);
	fd_set_option(fd, SOL_TCP, TCP_QUEUE_SEQ, (int)knock->sequence);
	endpoint_connect(fd, &knock->from);
	end_repair(fd);
	fd_reset(&fd);
}
