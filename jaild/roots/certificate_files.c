#define OPENSSL_SUPPRESS_DEPRECATED /* the plain SHA-1 functions need no start of OpenSSL */
#include "jaild/roots/certificate_files.h"

#include "common/fd.h"
#include "common/util.h"
#include "common/wipe.h"
#include "protocols/opened/certificates.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include <openssl/sha.h>

#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"

/* A pipe could hold up the launcher. Returns the length, or 0. */
static size_t read_regular(const char *path, char **out)
{
	AUTO_CLOSE int fd = fd_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct stat status;
	ssize_t length =
	        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? fd_read_all(fd, CERTIFICATE_FILE_MAX, out) : 0;
	return length < 0 ? 0 : (size_t)length;
}

/* Gives what stands between the next two marks. */
static bool next_block(const char **rest, struct bytes *out)
{
	for (const char *start; (start = strstr(*rest, BEGIN));) {
		start += strlen(BEGIN);
		*rest = strchrnul(start, '-');
		*out = (struct bytes){ (const uint8_t *)start, (size_t)(*rest - start) };
		if (strncmp(*rest, END, strlen(END)) == 0)
			return true;
	}
	return false;
}

bool pem_copy(const char *path, FILE *out)
{
	AUTO_WIPE char *text = NULL;
	const char *rest = read_regular(path, &text) ? text : "";
	bool has_any = false;
	for (struct bytes block; next_block(&rest, &block); has_any = true)
		fprintf(out, BEGIN "%.*s" END "\n", BYTES_ARGS(block));
	return has_any;
}

/* One that is damaged is left out, since the next could not be found after it. */
void pem_decode(const char *text, FILE *out)
{
	EVP_ENCODE_CTX *decoder = EVP_ENCODE_CTX_new();
	for (struct bytes block, certificate; decoder && next_block(&text, &block);) {
		AUTO_FREE uint8_t *decoded = malloc(block.len + 1);
		int length = 0;
		EVP_DecodeInit(decoder);
		if (decoded && EVP_DecodeUpdate(decoder, decoded, &length, block.at, (int)block.len) >= 0 &&
		    certificate_take(&(struct bytes){ decoded, (size_t)length }, &certificate))
			fwrite(certificate.at, 1, certificate.len, out);
	}
	EVP_ENCODE_CTX_free(decoder);
}

/* JKS and PKCS #12 both hold each as it is: a SEQUENCE in a SEQUENCE that starts with version 3. */
bool java_store_copy(const char *path, FILE *out)
{
	static const uint8_t version[] = { 0xa0, 3, 2, 1, 2 };
	const size_t before = 8;
	AUTO_FREE char *text = NULL;
	size_t length = read_regular(path, &text);
	bool has_any = false;
	for (const char *at = text; length && (at = memmem(at, (size_t)(text + length - at), version, sizeof(version)));
	     at++) {
		struct bytes certificate;
		if ((size_t)(at - text) >= before && memcmp(at - before / 2, "\x30\x82", 2) == 0 &&
		    certificate_take(
		            &(struct bytes){ (const uint8_t *)at - before, (size_t)(text + length - at) + before },
		            &certificate))
			has_any = fwrite(certificate.at, 1, certificate.len, out);
	}
	return has_any;
}

static void put(FILE *out, SHA_CTX *digest, struct bytes data)
{
	SHA1_Update(digest, data.at, data.len);
	fwrite(data.at, 1, data.len, out);
}

static void put_number(FILE *out, SHA_CTX *digest, uint64_t number, size_t size)
{
	uint64_t big = htobe64(number);
	put(out, digest, (struct bytes){ (const uint8_t *)&big + sizeof(big) - size, size });
}

static void put_text(FILE *out, SHA_CTX *digest, const char *text)
{
	put_number(out, digest, strlen(text), sizeof(uint16_t));
	put(out, digest, bytes_of(text));
}

void java_store_write(struct bytes certificates, FILE *out)
{
	static const char salt[] =
	        "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite"; /* the password in UTF-16, and a fixed text */
	const uint64_t magic_and_version = 0xfeedfeed00000002, trusted_entry = 2;
	size_t count = 0;
	struct bytes certificate;
	for (struct bytes rest = certificates; certificate_take(&rest, &certificate);)
		count++;
	SHA_CTX digest;
	SHA1_Init(&digest);
	SHA1_Update(&digest, salt, sizeof(salt) - 1);
	put_number(out, &digest, magic_and_version, sizeof(uint64_t));
	put_number(out, &digest, count, sizeof(uint32_t));
	while (certificate_take(&certificates, &certificate)) {
		char alias[32];
		snprintf(alias, sizeof(alias), "root-%zu", count--);
		put_number(out, &digest, trusted_entry, sizeof(uint32_t));
		put_text(out, &digest, alias);
		put_number(out, &digest, 0, sizeof(uint64_t)); /* when it was added */
		put_text(out, &digest, "X.509");
		put_number(out, &digest, certificate.len, sizeof(uint32_t));
		put(out, &digest, certificate);
	}
	uint8_t sum[SHA_DIGEST_LENGTH];
	SHA1_Final(sum, &digest);
	fwrite(sum, 1, sizeof(sum), out);
}
