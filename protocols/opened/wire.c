#include "protocols/opened/wire.h"

#include <errno.h>
#include <openssl/err.h>
#include <sys/socket.h>

enum {
	READ_SIZE = 128 * 1024,
};

/* Returns 0 if there is nothing, or no more. */
static size_t receive(struct wire *wire, void *buffer, size_t size)
{
	if (!wire->is_readable || wire->socket_end)
		return 0;
	wire->is_readable = false;
	ssize_t got = recv(wire->socket->fd, buffer, size, 0);
	if (got == 0 || (got < 0 && errno != EAGAIN))
		wire->socket_end = got ? WIRE_RESET : wire->tls ? WIRE_CUT : WIRE_CLOSED;
	return got < 0 ? 0 : (size_t)got;
}

/* OpenSSL never hears of the socket's end, after which it would refuse to send what the peer may still be owed. */
static int on_tls_read(BIO *bio, char *buffer, int size)
{
	size_t got = receive(BIO_get_data(bio), buffer, (size_t)size);
	BIO_clear_retry_flags(bio);
	if (!got)
		BIO_set_retry_read(bio);
	return got ? (int)got : -1;
}

static int on_tls_write(BIO *bio, const char *data, int length)
{
	struct wire *wire = BIO_get_data(bio);
	if (!wire->is_deaf)
		buffered_put(wire->socket, (struct bytes){ (const uint8_t *)data, (size_t)length });
	return length;
}

static long on_tls_control(BIO *bio, int command, long number, void *pointer)
{
	return command == BIO_CTRL_FLUSH;
}

bool wire_start_tls(struct wire *wire, SSL_CTX *context)
{
	static BIO_METHOD *method;
	if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "wire"))) {
		BIO_meth_set_read(method, on_tls_read);
		BIO_meth_set_write(method, on_tls_write);
		BIO_meth_set_ctrl(method, on_tls_control);
	}
	BIO *bio = method && (wire->tls = SSL_new(context)) ? BIO_new(method) : NULL;
	if (!bio)
		return false;
	BIO_set_data(bio, wire);
	SSL_set_bio(wire->tls, bio, bio);
	SSL_set_read_ahead(wire->tls, 1);
	SSL_set_default_read_buffer_len(wire->tls, READ_SIZE);
	SSL_set_mode(wire->tls, SSL_MODE_RELEASE_BUFFERS);
	return true;
}

static void note_tls_pause(struct wire *wire, int result)
{
	int error = SSL_get_error(wire->tls, result);
	if (error == SSL_ERROR_WANT_READ)
		wire->end = wire->socket_end;
	else if (error != SSL_ERROR_WANT_CLIENT_HELLO_CB)
		wire->end = error == SSL_ERROR_ZERO_RETURN ? WIRE_CLOSED : WIRE_BROKEN;
	ERR_clear_error();
}

bool wire_shake_hands(struct wire *wire)
{
	int result = wire->end ? 0 : SSL_do_handshake(wire->tls);
	if (result != 1 && !wire->end)
		note_tls_pause(wire, result);
	return result == 1;
}

static bool wants_input(const struct wire *wire)
{
	return !wire->end && wire->in.len < WIRE_IN_MAX;
}

static bool may_have_input(const struct wire *wire)
{
	return wire->is_readable || wire->socket_end || (wire->tls && SSL_has_pending(wire->tls));
}

bool wire_read(struct wire *wire)
{
	if (!wants_input(wire) || !may_have_input(wire))
		return false;
	uint8_t *room = queue_room(&wire->in, READ_SIZE);
	size_t length = wire->tls ? 0 : receive(wire, room, READ_SIZE);
	if (!wire->tls)
		wire->end = wire->socket_end;
	while (wire->tls && length < READ_SIZE && may_have_input(wire)) {
		int got = SSL_read(wire->tls, room + length, (int)(READ_SIZE - length));
		if (got <= 0) {
			note_tls_pause(wire, got);
			break;
		}
		length += (size_t)got;
	}
	wire->in.len += length;
	queue_drop(&wire->in, 0);
	return length || wire->end;
}

static void seal(struct wire *wire)
{
	if (wire->out.len && !wire->is_deaf && !wire->tls)
		buffered_put(wire->socket, queue_bytes(&wire->out));
	else if (wire->out.len && !wire->is_deaf && SSL_write(wire->tls, wire->out.at, (int)wire->out.len) <= 0)
		wire->is_deaf = true;
	if (wire->is_deaf)
		ERR_clear_error();
	queue_clear(&wire->out);
}

/* The socket's buffer only shrinks once it is empty, so nothing is added to it before that. */
bool wire_flush(struct wire *wire)
{
	size_t before = wire_unsent(wire);
	if (wire->is_deaf)
		buffered_drop_output(wire->socket);
	int result = buffered_flush(wire->socket);
	if (result == 0) {
		seal(wire);
		result = buffered_flush(wire->socket);
	}
	wire->is_deaf |= result < 0 && result != -EAGAIN;
	if (result == 0 && wire->is_shut && !wire->is_deaf)
		wire->is_deaf = shutdown(wire->socket->fd, SHUT_WR) == 0;
	return wire_unsent(wire) < before;
}

void wire_shut(struct wire *wire, bool has_last_word)
{
	if (wire->is_shut)
		return;
	wire->is_shut = true;
	seal(wire);
	if (wire->tls && has_last_word && wire->end != WIRE_BROKEN && SSL_shutdown(wire->tls) < 0)
		ERR_clear_error();
}

size_t wire_unsent(const struct wire *wire)
{
	return wire->out.len + wire->socket->out_length - wire->socket->out_sent;
}

bool wire_has_room(const struct wire *wire)
{
	return wire_unsent(wire) < WIRE_OUT_MAX;
}

void wire_watch(struct wire *wire, bool may_read)
{
	buffered_watch(wire->socket, may_read && wants_input(wire) && !wire->socket_end, false);
}

void wire_free(struct wire *wire)
{
	SSL_free(wire->tls);
	queue_clear(&wire->in);
	queue_clear(&wire->out);
}
