#include "protocols/opened/request_fields.h"

#include "common/util.h"
#include "policy/masking.h"

#include <openssl/evp.h>
#include <string.h>

static const char *const credential_fields[] = {
	"Authorization",
	"X-Api-Key",
	"Api-Key",
	"ApiKey",
	"X-Api-Token",
	"X-Auth-Token",
	"X-Goog-Api-Key",
	"Private-Token",
	"Job-Token",
	"Deploy-Token",
	"X-Vault-Token",
	"X-JFrog-Art-Api",
	"X-NuGet-ApiKey",
	"Circle-Token",
	"DD-API-Key",
	"Ocp-Apim-Subscription-Key",
	NULL,
};

static const char *const method_fields[] = { "X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override", NULL };
static const char *const path_fields[] = { "X-Original-URL", "X-Rewrite-URL", NULL };

static bool is_among(struct bytes name, const char *const *list)
{
	while (*list && !bytes_is_any_case(name, *list))
		list++;
	return *list;
}

/* CGI and its heirs take an underscore for a hyphen. */
static void note_overrides(struct request_head *head, struct bytes name)
{
	char plain[sizeof("X-HTTP-Method-Override")];
	if (!bytes_copy(name, plain, sizeof(plain)))
		return;
	for (char *at = plain; (at = strchr(at, '_'));)
		*at = '-';
	head->overrides_method |= is_among(bytes_of(plain), method_fields);
	head->overrides_path |= is_among(bytes_of(plain), path_fields);
}

void request_facts_note(struct request_facts *facts, struct bytes name, struct bytes value)
{
	struct destination named;
	if (bytes_is(name, ":method"))
		facts->head.method = value;
	else if (bytes_is(name, ":path"))
		facts->head.target = value;
	else if (bytes_is(name, ":scheme"))
		facts->has_bad_host |= !bytes_is(value, "https") && !bytes_is(value, "http");
	else if (bytes_is_any_case(name, "Content-Type")) /* of two, neither counts */
		facts->head.content_type = facts->head.content_type.at ? bytes_of("") : bytes_trim(value);
	note_overrides(&facts->head, name);
	if (!bytes_is(name, ":authority") && !bytes_is_any_case(name, "Host"))
		return;
	bool *was_seen = name.at[0] == ':' ? &facts->has_authority : &facts->has_host;
	facts->has_bad_host |= *was_seen;
	*was_seen = true;
	if (!destination_parse(bytes_trim(value), HTTPS_PORT, &named))
		facts->has_bad_host = true;
	else if (strcmp(named.host, facts->host) != 0)
		memcpy(facts->other_host, named.host, sizeof(named.host));
}

/* What is not exactly base64 stays as it is. */
static void unmask_basic(const struct secrets *secrets, uint64_t set, uint8_t *text, size_t length)
{
	uint8_t plain[HTTP_REQUEST_HEAD_MAX], again[HTTP_REQUEST_HEAD_MAX + 1];
	int size = length && length % 4 == 0 ? EVP_DecodeBlock(plain, text, (int)length) : 0;
	if (size <= 0)
		return;
	size -= (text[length - 1] == '=') + (text[length - 2] == '=');
	unmask(secrets, set, plain, (size_t)size);
	if (EVP_EncodeBlock(again, plain, size) == (int)length)
		memcpy(text, again, length);
}

static bool accepts_gzip(struct bytes list)
{
	for (struct bytes word; bytes_word(&list, ", \t", &word);)
		if (bytes_is_any_case(word, "gzip"))
			return true;
	return false;
}

struct bytes request_field_for_server(const struct secrets *secrets, uint64_t masked, uint64_t unmasked,
                                      struct http_field field, uint8_t room[HTTP_REQUEST_HEAD_MAX])
{
	struct bytes value = field.value;
	if (!masked || !value.len)
		return value;
	/* A response must come in a form that can be searched. */
	if (bytes_is_any_case(field.name, "Accept-Encoding"))
		return bytes_of(accepts_gzip(value) ? "gzip" : "identity");
	if (bytes_is_any_case(field.name, "grpc-accept-encoding"))
		return bytes_of("identity");
	if (bytes_is_any_case(field.name, "Sec-WebSocket-Extensions"))
		return (struct bytes){ 0 };
	if (!unmasked || !is_among(field.name, credential_fields) || value.len > HTTP_REQUEST_HEAD_MAX)
		return value;
	value.at = memcpy(room, value.at, value.len);
	unmask(secrets, unmasked, room, value.len);
	struct bytes basic = value;
	if (bytes_drop_prefix_any_case(&basic, "Basic ")) {
		basic = bytes_trim(basic);
		unmask_basic(secrets, unmasked, room + (basic.at - room), basic.len);
	}
	return value;
}
