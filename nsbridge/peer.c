#include "nsbridge/peer.h"

#include "common/fd.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
	GATHER_STEP = 4096
};

void peer_open(struct peer *peer, struct ev_loop *loop, int *fd, void (*ready)(struct ev_loop *, ev_io *, int),
               void *data)
{
	*peer = (struct peer){ .loop = loop, .fd = fd_move(fd) };
	fd_set_option(peer->fd, SOL_TCP, TCP_NODELAY, 1);
	ev_io_init(&peer->readable, ready, peer->fd, EV_READ);
	ev_io_init(&peer->writable, ready, peer->fd, EV_WRITE);
	peer->readable.data = peer->writable.data = data;
}

void peer_forget(struct peer *peer)
{
	free(peer->in);
	peer->in = NULL;
	peer->in_length = 0;
	peer->in_is_whole = false;
}

int peer_gather(struct peer *peer, size_t limit, peer_parser *parse, void *out)
{
	if (peer->in_is_whole)
		peer_forget(peer);
	size_t room = MIN(limit - peer->in_length, GATHER_STEP);
	uint8_t *grown = realloc(peer->in, peer->in_length + room);
	if (!grown)
		return -ENOMEM;
	peer->in = grown;
	ssize_t seen = recv(peer->fd, peer->in + peer->in_length, room, MSG_PEEK);
	if (seen <= 0)
		return seen < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;
	struct bytes rest = { peer->in, peer->in_length + (size_t)seen };
	enum parse outcome = parse(&rest, out);
	if (outcome == PARSE_INVALID)
		return -EPROTO;
	peer->in_is_whole = outcome == PARSE_DONE;
	size_t taken = (size_t)seen - (peer->in_is_whole ? rest.len : 0);
	if (recv(peer->fd, peer->in + peer->in_length, taken, 0) != (ssize_t)taken)
		return -EPIPE;
	peer->in_length += taken;
	return peer->in_is_whole ? 0 : peer->in_length == limit ? -EMSGSIZE : -EAGAIN;
}

void peer_put(struct peer *peer, struct bytes data)
{
	if (!data.len)
		return;
	uint8_t *grown = realloc(peer->out, peer->out_length + data.len);
	if (!grown) {
		shutdown(peer->fd, SHUT_RDWR);
		return;
	}
	peer->out = grown;
	memcpy(peer->out + peer->out_length, data.at, data.len);
	peer->out_length += data.len;
}

void peer_printf(struct peer *peer, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		shutdown(peer->fd, SHUT_RDWR);
		return;
	}
	peer_put(peer, bytes_of(text));
	free(text);
}

static void drop_out(struct peer *peer)
{
	free(peer->out);
	peer->out = NULL;
	peer->out_length = peer->out_sent = 0;
}

int peer_flush(struct peer *peer)
{
	if (!peer->out)
		return 0;
	ssize_t sent = send(peer->fd, peer->out + peer->out_sent, peer->out_length - peer->out_sent, MSG_NOSIGNAL);
	int result = sent < 0 ? -errno : 0;
	if (result == -EAGAIN || (result == 0 && (peer->out_sent += (size_t)sent) < peer->out_length))
		return -EAGAIN;
	drop_out(peer);
	return result;
}

void peer_watch(struct peer *peer, bool reading, bool writing)
{
	watch_if(peer->loop, &peer->readable, reading);
	watch_if(peer->loop, &peer->writable, writing || peer->out);
}

int peer_release(struct peer *peer)
{
	if (!peer->loop)
		return -1;
	peer_forget(peer);
	drop_out(peer);
	peer_watch(peer, false, false);
	peer->loop = NULL;
	return fd_move(&peer->fd);
}
