/*
 * HTTP/2 on an opened connection. nghttp2 plays the server to the client, and the client to the server, and each stream
 * of one is joined to a stream of the other.
 *
 * A stream's window opens only as its data is passed on, so a slow reader holds up its own sender and nobody else.
 * Resets and GOAWAY are passed on with their codes, by which clients decide whether to try again.
 */
#pragma once

#include "protocols/opened/passage.h"

extern const struct dialect http2;
