/*
 * The jail's own certificate authority, and the roots by which real servers are checked.
 *
 * Both come in one file with no name, from the launcher (jaild/roots/roots.h). It holds in DER the authority's
 * key, its certificate, and then the host's roots. OpenSSL would take a tenth of a second to parse all roots, so one is
 * parsed only when a server's chain names it.
 */
#pragma once

#include "common/bytes.h"
#include "policy/destination.h"

#include <openssl/ssl.h>

enum {
	HOST_CERTIFICATES_MAX = 64, /* that are kept; the oldest makes room */
};

struct host_certificate {
	char host[HOST_NAME_SIZE];
	X509 *certificate;
	bool was_trusted; /* some client has sent a request under it */
};

/* Starts zeroed. */
struct authority {
	SSL_CTX *for_clients, *for_servers; /* NULL until it is loaded */
	EVP_PKEY *key, *hosts_key;
	X509 *certificate;
	struct bytes roots;
	struct host_certificate hosts[HOST_CERTIFICATES_MAX];
	size_t oldest;
};

/* For a child of the launcher: writes a new key and certificate to one file, and the certificate in PEM to another. */
bool authority_generate(int private_file, int public_file);

bool authority_load(struct authority *authority, int file);

/* It lasts until the next call. NULL on failure. */
struct host_certificate *authority_vouch_for(struct authority *authority, const char *host);
