/*
 * A non-blocking socket over which this process speaks. It never reads past the end of a message, so whatever
 * follows is still in the socket when that goes to a relay.
 *
 * Until it is released or closed, the socket is set to reset when closed, so that a message which the jail's end
 * cuts short does not look whole.
 */
#pragma once

#include "common/bytes.h"
#include "protocols/socket_loop.h"

struct buffered_socket {
	const struct socket_loop *loop; /* NULL if it is not open */
	int fd;
	ev_io readable, writable;
	uint8_t *in;
	size_t in_length;
	bool in_is_whole;
	uint8_t *out;
	size_t out_length, out_sent;
	bool is_a_byte_ahead;
};

typedef enum parse buffered_parser(struct bytes *in, void *out);

void buffered_open(struct buffered_socket *socket, const struct socket_loop *loop, int *fd,
                   void (*ready)(struct ev_loop *, ev_io *, int), void *data);

/*
 * Reads more of a message of at most `limit` bytes. Returns 0 when it is whole, and what `out` then points to lasts
 * until the next call or buffered_forget(). Else -EAGAIN, -EPROTO, -EMSGSIZE, or -EPIPE if the stream has ended.
 */
int buffered_gather(struct buffered_socket *socket, size_t limit, buffered_parser *parse, void *out);
void buffered_forget(struct buffered_socket *socket);

/* Adds to what is to be sent. If memory runs out, the connection is shut down. */
void buffered_put(struct buffered_socket *socket, struct bytes data);
void buffered_printf(struct buffered_socket *socket, const char *format, ...) PRINTF(2);
/* Sends the first byte of what will be put next, ahead of the rest. Does nothing while other bytes wait. */
void buffered_send_ahead(struct buffered_socket *socket, uint8_t byte);
/* 0 once all is sent, else -EAGAIN or the error. */
int buffered_flush(struct buffered_socket *socket);
void buffered_drop_output(struct buffered_socket *socket);

/* It is watched for writing anyway while it has something to send. */
void buffered_watch(struct buffered_socket *socket, bool reading, bool writing);

/* Safe on one that is not open. The connection lasts until the bridge has closed it too. */
void buffered_close(struct buffered_socket *socket, bool reset);
