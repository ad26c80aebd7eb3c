/*
 * A non-blocking socket over which the bridge itself speaks. It never reads past the end of a message, so whatever
 * follows is still in the socket when that goes to a relay.
 */
#pragma once

#include "common/bytes.h"
#include "common/util.h"

struct peer {
	struct ev_loop *loop; /* NULL if it is not open */
	int fd;
	ev_io readable, writable;
	uint8_t *in;
	size_t in_length;
	bool in_is_whole;
	uint8_t *out;
	size_t out_length, out_sent;
};

typedef enum parse peer_parser(struct bytes *in, void *out);

void peer_open(struct peer *peer, struct ev_loop *loop, int *fd, void (*ready)(struct ev_loop *, ev_io *, int),
               void *data);

/*
 * Reads more of a message of at most `limit` bytes. Returns 0 when it is whole, and what `out` then points to lasts
 * until the next call or peer_forget(). Else -EAGAIN, -EPROTO, -EMSGSIZE, or -EPIPE if the stream has ended.
 */
int peer_gather(struct peer *peer, size_t limit, peer_parser *parse, void *out);
void peer_forget(struct peer *peer);

/* Adds to what is to be sent. If memory runs out, the connection is shut down. */
void peer_put(struct peer *peer, struct bytes data);
void peer_printf(struct peer *peer, const char *format, ...) PRINTF(2);
/* 0 once all is sent, else -EAGAIN or the error. */
int peer_flush(struct peer *peer);

/* It is watched for writing anyway while it has something to send. */
void peer_watch(struct peer *peer, bool reading, bool writing);

/* Gives up all but the socket, and returns that; -1 if the peer is not open. */
int peer_release(struct peer *peer);
