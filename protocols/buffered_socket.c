#include "protocols/buffered_socket.h"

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

void buffered_open(struct buffered_socket *socket, const struct socket_loop *loop, int *fd,
                   void (*ready)(struct ev_loop *, ev_io *, int), void *data)
{
	*socket = (struct buffered_socket){ .loop = loop, .fd = fd_move(fd) };
	fd_set_option(socket->fd, SOL_TCP, TCP_NODELAY, 1);
	fd_reset_on_close(socket->fd, true);
	ev_io_init(&socket->readable, ready, socket->fd, EV_READ);
	ev_io_init(&socket->writable, ready, socket->fd, EV_WRITE);
	socket->readable.data = socket->writable.data = data;
}

void buffered_forget(struct buffered_socket *socket)
{
	free(socket->in);
	socket->in = NULL;
	socket->in_length = 0;
	socket->in_is_whole = false;
}

int buffered_gather(struct buffered_socket *socket, size_t limit, buffered_parser *parse, void *out)
{
	if (socket->in_is_whole)
		buffered_forget(socket);
	size_t room = MIN(limit - socket->in_length, GATHER_STEP);
	uint8_t *grown = realloc(socket->in, socket->in_length + room);
	if (!grown)
		return -ENOMEM;
	socket->in = grown;
	ssize_t seen = recv(socket->fd, socket->in + socket->in_length, room, MSG_PEEK);
	if (seen <= 0)
		return seen < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;
	struct bytes rest = { socket->in, socket->in_length + (size_t)seen };
	enum parse outcome = parse(&rest, out);
	if (outcome == PARSE_INVALID)
		return -EPROTO;
	socket->in_is_whole = outcome == PARSE_DONE;
	size_t taken = (size_t)seen - (socket->in_is_whole ? rest.len : 0);
	if (recv(socket->fd, socket->in + socket->in_length, taken, 0) != (ssize_t)taken)
		return -EPIPE;
	socket->in_length += taken;
	return socket->in_is_whole ? 0 : socket->in_length == limit ? -EMSGSIZE : -EAGAIN;
}

void buffered_put(struct buffered_socket *socket, struct bytes data)
{
	if (socket->is_a_byte_ahead && bytes_u8(&data, &(uint8_t){ 0 }))
		socket->is_a_byte_ahead = false;
	if (!data.len)
		return;
	uint8_t *grown = realloc(socket->out, socket->out_length + data.len);
	if (!grown) {
		shutdown(socket->fd, SHUT_RDWR);
		return;
	}
	socket->out = grown;
	memcpy(socket->out + socket->out_length, data.at, data.len);
	socket->out_length += data.len;
}

void buffered_printf(struct buffered_socket *socket, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		shutdown(socket->fd, SHUT_RDWR);
		return;
	}
	buffered_put(socket, bytes_of(text));
	free(text);
}

void buffered_send_ahead(struct buffered_socket *socket, uint8_t byte)
{
	if (!socket->out && !socket->is_a_byte_ahead)
		socket->is_a_byte_ahead = send(socket->fd, &byte, 1, MSG_NOSIGNAL) == 1;
}

void buffered_drop_output(struct buffered_socket *socket)
{
	free(socket->out);
	socket->out = NULL;
	socket->out_length = socket->out_sent = 0;
}

int buffered_flush(struct buffered_socket *socket)
{
	if (!socket->out)
		return 0;
	ssize_t sent =
	        send(socket->fd, socket->out + socket->out_sent, socket->out_length - socket->out_sent, MSG_NOSIGNAL);
	int result = sent < 0 ? -errno : 0;
	if (result == -EAGAIN || (result == 0 && (socket->out_sent += (size_t)sent) < socket->out_length))
		return -EAGAIN;
	buffered_drop_output(socket);
	return result;
}

void buffered_watch(struct buffered_socket *socket, bool reading, bool writing)
{
	watch_if(socket->loop->ev, &socket->readable, reading);
	watch_if(socket->loop->ev, &socket->writable, writing || socket->out);
}

void buffered_close(struct buffered_socket *socket, bool reset)
{
	if (!socket->loop)
		return;
	buffered_forget(socket);
	buffered_drop_output(socket);
	buffered_watch(socket, false, false);
	socket_loop_forget(socket->loop, socket->fd);
	if (!reset)
		fd_reset_on_close(socket->fd, false);
	fd_close(&socket->fd);
	socket->loop = NULL;
}
