/*
 * HTTP/1 on an opened connection, one request at a time.
 *
 * Each request is parsed strictly, judged, and written anew, and its body is followed to the last byte. So the server
 * finds no request that the bridge has not seen. After a 101 the bytes pass as they come, less any secret. Where no
 * request rule applies, so does another protocol within TLS.
 */
#pragma once

#include "protocols/opened/passage.h"

extern const struct dialect http1;
