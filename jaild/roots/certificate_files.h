/* Files of certificates, as text and bytes. Nothing here parses one, so the launcher never starts OpenSSL. */
#pragma once

#include "common/bytes.h"

#include <stdio.h>

enum {
	CERTIFICATE_FILE_MAX = 16 * 1024 * 1024,
};

/* Copies the certificates of a PEM file and nothing else, such as a key. Returns whether it has any. */
bool pem_copy(const char *path, FILE *out);
void pem_decode(const char *text, FILE *out);

/* Copies in DER the certificates of a Java key store, if it is not encrypted. Returns whether it has any. */
bool java_store_copy(const char *path, FILE *out);
/* Writes certificates in DER as a key store in the format JKS, with Java's usual password. */
void java_store_write(struct bytes certificates, FILE *out);
