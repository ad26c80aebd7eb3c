/* Makes the certificates of a jail's authority. Strict clients, such as Python 3.13, need each extension that they
 * have. */
#pragma once

#include "common/bytes.h"

#include <openssl/x509.h>

/* All three return NULL on failure. */
EVP_PKEY *certificate_new_key(void);
X509 *certificate_for_authority(EVP_PKEY *key);
/* `host` is a valid name or address. */
X509 *certificate_for_host(const char *host, EVP_PKEY *key, X509 *authority, EVP_PKEY *authority_key);

/* Takes one certificate or key in DER, without parsing it. */
bool certificate_take(struct bytes *in, struct bytes *out);
