#include "protocols/opened/authority.h"

#include "protocols/opened/certificates.h"
#include "protocols/opened/queue.h"

#include <openssl/pem.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	FILE_STEP = 256 * 1024
};

/* The machine's openssl.cnf could load code, and could not be opened from a confined process. */
static bool start_openssl(void)
{
	return OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT |
	                                OPENSSL_INIT_NO_LOAD_SSL_STRINGS | OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS,
	                        NULL);
}

bool authority_generate(int private_file, int public_file)
{
	EVP_PKEY *key = start_openssl() ? certificate_new_key() : NULL;
	X509 *certificate = key ? certificate_for_authority(key) : NULL;
	BIO *private = BIO_new_fd(private_file, BIO_NOCLOSE), *public = BIO_new_fd(public_file, BIO_NOCLOSE);
	return certificate && private && public && i2d_PrivateKey_bio(private, key) &&
	       i2d_X509_bio(private, certificate) && PEM_write_bio_X509(public, certificate);
}

/* A root holds its own name, so those that hold the issuer's are the candidates. The store drops repeats. */
static void add_possible_issuers(const struct authority *authority, X509 *certificate, X509_STORE *store)
{
	struct bytes issuer, root;
	if (!X509_NAME_get0_der(X509_get_issuer_name(certificate), &issuer.at, &issuer.len))
		return;
	for (struct bytes rest = authority->roots; certificate_take(&rest, &root);) {
		X509 *parsed = memmem(root.at, root.len, issuer.at, issuer.len)
		                       ? d2i_X509(NULL, &root.at, (long)root.len)
		                       : NULL;
		if (parsed)
			X509_STORE_add_cert(store, parsed);
		X509_free(parsed);
	}
}

/* OpenSSL asks this for each certificate of the chain that it builds, those from the store too. */
static int find_issuer(X509 **issuer, X509_STORE_CTX *check, X509 *certificate)
{
	const SSL *tls = X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx());
	if (X509_STORE_CTX_get1_issuer(issuer, check, certificate) > 0)
		return 1;
	add_possible_issuers(SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls)), certificate, X509_STORE_CTX_get0_store(check));
	return X509_STORE_CTX_get1_issuer(issuer, check, certificate);
}

static SSL_CTX *make_context(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);
	if (!context)
		return NULL;
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_security_level(context, 2); /* as Debian and Fedora have it: no RSA below 2048 bits, and no SHA-1 */
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
	return context;
}

bool authority_load(struct authority *authority, int file)
{
	struct queue text = { 0 }; /* it is never freed */
	for (ssize_t got; (got = pread(file, queue_room(&text, FILE_STEP), FILE_STEP, (off_t)text.len)) > 0;)
		text.len += (size_t)got;
	struct bytes key, certificate;
	authority->roots = queue_bytes(&text);
	if (!start_openssl() || !certificate_take(&authority->roots, &key) ||
	    !certificate_take(&authority->roots, &certificate) ||
	    !(authority->key = d2i_PrivateKey(EVP_PKEY_EC, NULL, &key.at, (long)key.len)) ||
	    !(authority->certificate = d2i_X509(NULL, &certificate.at, (long)certificate.len)) ||
	    !(authority->hosts_key = certificate_new_key()) ||
	    !(authority->for_servers = make_context(TLS_client_method())))
		return false;
	SSL_CTX_set_app_data(authority->for_servers, authority);
	SSL_CTX_set_verify(authority->for_servers, SSL_VERIFY_PEER, NULL);
	X509_STORE *store = SSL_CTX_get_cert_store(authority->for_servers);
	X509_STORE_set_get_issuer(store, find_issuer);
	X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN); /* as in curl, a listed root need not sign itself */
	return (authority->for_clients = make_context(TLS_server_method()));
}

struct host_certificate *authority_vouch_for(struct authority *authority, const char *host)
{
	for (struct host_certificate *kept = authority->hosts; kept < authority->hosts + HOST_CERTIFICATES_MAX; kept++)
		if (kept->certificate && strcmp(kept->host, host) == 0)
			return kept;
	struct host_certificate *made = &authority->hosts[authority->oldest++ % HOST_CERTIFICATES_MAX];
	X509_free(made->certificate);
	*made = (struct host_certificate){
		.certificate = certificate_for_host(host, authority->hosts_key, authority->certificate, authority->key)
	};
	snprintf(made->host, sizeof(made->host), "%s", host);
	return made->certificate ? made : NULL;
}
