/*
 * The two TLS handshakes of an opened connection.
 *
 * The client's waits at its hello until the server has proved its name. The server is offered the protocols that the
 * client offered, and the client is given the server's choice. So both sides speak the same HTTP, and nothing is
 * translated. A server that fails its check gets no byte of a request, and the client gets an alert.
 */
#pragma once

#include "protocols/opened/authority.h"
#include "protocols/opened/passage.h"

/* Starts zeroed, but for the first two. */
struct handshake {
	struct authority *authority;
	struct passage *passage;
	char name[HOST_NAME_SIZE]; /* in both certificates; "" until the hello has come */
	bool is_server_ready, has_shown_certificate;
};

enum handshake_result {
	HANDSHAKE_GOES_ON,
	HANDSHAKE_DONE,
	HANDSHAKE_FAILED, /* the user has been told why, and an alert may wait to be sent */
};

enum handshake_result handshake_step(struct handshake *handshake);
bool handshake_chose_http2(const struct handshake *handshake);

/* For when the client has first sent something, or has left. Some check their pins only after the handshake. */
void handshake_note_first_word(const struct handshake *handshake, bool has_spoken);
