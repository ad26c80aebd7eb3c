#include "protocols/opened/certificates.h"

#include "common/endpoint.h"
#include "common/util.h"
#include "policy/destination.h"

#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <stdio.h>

enum {
	DAYS_BEFORE = 1,
	DAYS_AFTER = 3650, /* the key ends with its jail */
};

struct extension {
	int id;
	const char *value;
};

EVP_PKEY *certificate_new_key(void)
{
	return EVP_EC_gen("P-256");
}

static bool add_extension(X509 *certificate, X509 *issuer, struct extension wanted)
{
	X509V3_CTX context = { 0 };
	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, wanted.id, wanted.value);
	bool is_added = extension && X509_add_ext(certificate, extension, -1);
	X509_EXTENSION_free(extension);
	return is_added;
}

/* `issuer` is NULL for one that signs itself. The serial number is in its name, so that no two jails share one. */
static X509 *make(const char *role, EVP_PKEY *key, X509 *issuer, EVP_PKEY *issuer_key,
                  const struct extension *extensions)
{
	X509 *made = X509_new();
	uint64_t serial = 0;
	char name[64];
	bool is_whole = made && RAND_bytes((uint8_t *)&serial, sizeof(serial)) == 1;
	snprintf(name, sizeof(name), "jaild %s %016llx", role, (unsigned long long)serial);
	issuer = issuer ?: made;
	is_whole = is_whole && X509_set_version(made, X509_VERSION_3) &&
	           ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial) &&
	           X509_time_adj_ex(X509_getm_notBefore(made), -DAYS_BEFORE, 0, NULL) &&
	           X509_time_adj_ex(X509_getm_notAfter(made), DAYS_AFTER, 0, NULL) &&
	           X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC, (uint8_t *)name, -1, -1,
	                                      0) &&
	           X509_set_issuer_name(made, X509_get_subject_name(issuer)) && X509_set_pubkey(made, key) &&
	           add_extension(made, issuer, (struct extension){ NID_subject_key_identifier, "hash" }) &&
	           add_extension(made, issuer, (struct extension){ NID_authority_key_identifier, "keyid:always" });
	for (; is_whole && extensions->id; extensions++)
		is_whole = add_extension(made, issuer, *extensions);
	if (is_whole && X509_sign(made, issuer_key, EVP_sha256()))
		return made;
	X509_free(made);
	return NULL;
}

X509 *certificate_for_authority(EVP_PKEY *key)
{
	static const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
		{ NID_key_usage, "critical,keyCertSign,cRLSign" },
		{ 0 },
	};
	return make("authority", key, NULL, key, extensions);
}

X509 *certificate_for_host(const char *host, EVP_PKEY *key, X509 *authority, EVP_PKEY *authority_key)
{
	char names[sizeof("DNS:") + HOST_NAME_SIZE];
	snprintf(names, sizeof(names), "%s:%s", address_parse(host, &(struct address){ 0 }) ? "IP" : "DNS", host);
	const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:FALSE" },
		{ NID_key_usage, "critical,digitalSignature" },
		{ NID_ext_key_usage, "serverAuth" },
		{ NID_subject_alt_name, names },
		{ 0 },
	};
	return make("host", key, authority, authority_key, extensions);
}

/* A SEQUENCE, whose length is in its second byte or in the two after that. */
bool certificate_take(struct bytes *in, struct bytes *out)
{
	if (in->len < 4 || in->at[0] != 0x30)
		return false;
	if (in->at[1] == 0x82)
		return bytes_take(in, 4 + (size_t)(in->at[2] << 8 | in->at[3]), out);
	return in->at[1] <= 0x81 && bytes_take(in, in->at[1] == 0x81 ? 3U + in->at[2] : 2U + in->at[1], out);
}
