#include "policy/upstream.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

#define SPELLING "http://HOST:PORT or http://USER:PASSWORD@HOST:PORT"

enum {
	DEFAULT_PORT = 80
};

static void put_authorization(struct bytes credentials, char *out)
{
	uint8_t plain[UPSTREAM_CREDENTIALS_MAX + 1];
	int length = 0;
	for (struct bytes rest = credentials; bytes_unescaped(&rest, &plain[length]);)
		length++;
	if (!bytes_has(credentials, ":"))
		plain[length++] = ':';
	out = stpcpy(out, "Proxy-Authorization: Basic ");
	stpcpy(out + EVP_EncodeBlock((uint8_t *)out, plain, length), "\r\n");
	explicit_bzero(plain, sizeof(plain));
}

int upstream_parse(struct bytes url, struct upstream_proxy *out, struct fault *fault)
{
	url = bytes_trim(url);
	if (!bytes_drop_prefix_any_case(&url, "http://") && url.len && memmem(url.at, url.len, "://", 3))
		return fault_set(fault, 0, SPELLING, "only an http:// proxy can be chained");
	struct bytes credentials = { 0 };
	const uint8_t *at = url.len ? memrchr(url.at, '@', url.len) : NULL;
	if (at) {
		bytes_take(&url, (size_t)(at - url.at), &credentials);
		bytes_drop_prefix(&url, "@");
	}
	bytes_drop_suffix(&url, "/");
	struct destination where;
	if (credentials.len > UPSTREAM_CREDENTIALS_MAX)
		return fault_set(fault, 0, NULL, "the proxy's credentials are longer than %d bytes",
		                 UPSTREAM_CREDENTIALS_MAX);
	if (!destination_parse(url, DEFAULT_PORT, &where))
		return fault_set(fault, 0, SPELLING, "that is not the URL of a proxy");
	out->at = where;
	out->authorization[0] = '\0';
	if (credentials.len)
		put_authorization(credentials, out->authorization);
	return 0;
}

int upstream_add_bypass(struct upstream *upstream, struct bytes list, struct fault *fault)
{
	for (struct bytes entry; bytes_word(&list, ", \t\r\n", &entry);) {
		if (!bytes_drop_prefix(&entry, "*."))
			bytes_drop_prefix(&entry, ".");
		struct rule rule;
		struct rule_strings strings;
		if (rule_parse(entry, &rule, &strings, fault) < 0)
			continue;
		int result = ruleset_add(&upstream->bypass, &rule, fault);
		if (result == 0 && rule.kind == RULE_NAME) { /* as in curl, a name stands for its domain too */
			rule.kind = RULE_BELOW;
			result = ruleset_add(&upstream->bypass, &rule, fault);
		}
		if (result < 0)
			return result;
	}
	return 0;
}

static bool bypasses(const struct ruleset *bypass, const struct destination *to)
{
	if (to->kind != HOST_NAME && (to->kind == HOST_LOCALHOST || address_is_loopback(&to->address)))
		return true; /* the proxy's loopback is not this machine's */
	return ruleset_find_kind(bypass, RULE_ANY, to->port, false) ||
	       (to->kind == HOST_NAME ? ruleset_find_name(bypass, to->host, to->port, false)
	                              : ruleset_find_address(bypass, &to->address, to->port));
}

const struct upstream_proxy *upstream_for(const struct upstream *upstream, const struct destination *to,
                                          bool is_plain_http)
{
	bool plain = upstream->plain.at.port && (is_plain_http || !upstream->tunnels.at.port);
	const struct upstream_proxy *proxy = plain ? &upstream->plain : &upstream->tunnels;
	return proxy->at.port && !bypasses(&upstream->bypass, to) ? proxy : NULL;
}
