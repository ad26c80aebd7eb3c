/*
 * One side of an opened connection, with or without TLS, as two queues of plain bytes. The socket is read at most once
 * for each time that it is found readable, so no connection holds up the others.
 */
#pragma once

#include "protocols/buffered_socket.h"
#include "protocols/opened/queue.h"

#include <openssl/ssl.h>

enum {
	WIRE_IN_MAX = 320 * 1024,  /* no more is read while so much waits. It is more than the largest head */
	WIRE_OUT_MAX = 256 * 1024, /* while so much is unsent, nothing more is to be put */
};

enum wire_end {
	WIRE_OPEN,
	WIRE_CLOSED,
	WIRE_CUT, /* TLS has ended without its last word, as many peers have it */
	WIRE_RESET,
	WIRE_BROKEN, /* by an alert, or an error in TLS */
};

/* Starts zeroed, but for the socket. */
struct wire {
	struct buffered_socket *socket;
	SSL *tls;
	struct queue in, out;
	bool is_readable;
	enum wire_end socket_end, end; /* the second once all that came before is in `in` */
	bool is_deaf;                  /* it takes no more, so what is put is thrown away */
	bool is_shut;
};

/* Returns false if memory ran out. */
bool wire_start_tls(struct wire *wire, SSL_CTX *context);
/* Returns whether the handshake is over. If it has failed, the wire has ended. */
bool wire_shake_hands(struct wire *wire);

/* Both return whether anything has changed. */
bool wire_read(struct wire *wire);
bool wire_flush(struct wire *wire);

/* Says that nothing more will be put. `has_last_word` is for TLS. */
void wire_shut(struct wire *wire, bool has_last_word);

size_t wire_unsent(const struct wire *wire);
bool wire_has_room(const struct wire *wire);
void wire_watch(struct wire *wire, bool may_read);
void wire_free(struct wire *wire);
