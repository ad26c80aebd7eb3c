#include "policy/settings/requests.h"

#include "common/json_fields.h"
#include "policy/settings/network.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define EVERY_PORT ":1-65535"
#define NO_PATH "/%00" /* a request for it is refused, whatever the rules say */

struct requests {
	struct reader *reader;
	bool is_denial;
	const char *methods;
	const char *condition; /* the name of a member that jaild cannot judge, or NULL */
};

static int add_rule(const struct requests *requests, const struct rule *host, struct bytes path, const char *end)
{
	AUTO_FREE char *text = NULL;
	if (asprintf(&text, "%s %s%s%.*s%s", requests->methods, host->text, host->low ? "" : EVERY_PORT,
	             BYTES_ARGS(path), end) < 0)
		return fault_no_memory(requests->reader->fault);
	if (!requests->is_denial)
		return network_allow(requests->reader, bytes_of(text));
	int result = network_deny(requests->reader, bytes_of(text), NULL);
	if (result < 0 || host->kind != RULE_ANY)
		return result;
	/* There `*` covers localhost too, and in a request rule it does not. */
	char local[RULE_TEXT_MAX + sizeof("localhost")];
	snprintf(local, sizeof(local), "%s localhost%s", requests->methods, strchr(text, ' ') + strlen(" *"));
	return network_deny(requests->reader, bytes_of(local), NULL);
}

/* The start of a path that means the same to jaild. */
static struct bytes plain_start(struct bytes path)
{
	size_t length = 0;
	for (; length < path.len && path.at[0] == '/'; length++) {
		uint8_t byte = path.at[length];
		struct bytes after = { path.at + length + 1, path.len - length - 1 };
		if (byte <= ' ' || byte > '~' || strchr("?#\\[]{}", byte) ||
		    bytes_drop_prefix(&after, byte == '/' ? "/" : "**/"))
			break;
	}
	return (struct bytes){ path.at, length };
}

static int add_denial(const struct requests *requests, const struct rule *host, struct bytes path)
{
	struct bytes plain = plain_start(path);
	if (requests->condition || plain.len < path.len)
		reader_warn(requests->reader, "%s: more of %s%.*s is denied, since jaild cannot judge its \"%s\"",
		            requests->reader->key, host->text, BYTES_ARGS(path), requests->condition ?: "path");
	if (!plain.len)
		return strcmp(requests->methods, "*") == 0 ? network_deny(requests->reader, bytes_of(host->text), NULL)
		                                           : add_rule(requests, host, plain, "");
	if (plain.len < path.len || plain.at[plain.len - 1] == '*')
		return add_rule(requests, host, plain, plain.at[plain.len - 1] == '*' ? "" : "*");
	/* Many servers take /a.json for /a. */
	return add_rule(requests, host, plain, "") ?: add_rule(requests, host, plain, ".*");
}

/* A grant that is left out still closes its host to other requests. */
static int narrow(struct reader *reader, const struct rule *host)
{
	return add_rule(&(struct requests){ reader, false, "READ" }, host, bytes_of(NO_PATH), "");
}

static int add_grant(const struct requests *requests, const struct rule *host, struct bytes path, bool covers_below)
{
	struct reader *reader = requests->reader;
	if (requests->condition || plain_start(path).len < path.len) {
		reader_warn(reader, "%s: left out %s%.*s, since jaild cannot judge its \"%s\"", reader->key, host->text,
		            BYTES_ARGS(path), requests->condition ?: "path");
		return narrow(reader, host);
	}
	const struct ruleset *allowed = &reader->settings->policy.allow;
	size_t before = allowed->count;
	bool writes = strcmp(requests->methods, "*") == 0, is_whole = writes && !path.len;
	if (is_whole ? network_allow(reader, bytes_of(host->text))
	             : add_rule(requests, host, path, covers_below || !bytes_has(path, "*") ? "/**" : ""))
		return -EINVAL;
	if (allowed->count == before) /* for lack of trust, of which reads need less */
		return writes && !is_whole ? narrow(reader, host) : 0;
	return is_whole ? ruleset_add(&reader->whole_hosts, host, reader->fault) : 0;
}

static int add_requests(const struct requests *requests, struct bytes host, struct bytes path)
{
	struct rule rule;
	struct rule_strings strings;
	struct bytes rest = host;
	if ((bytes_drop_prefix(&rest, "unix:") || bytes_drop_prefix(&rest, "udp:")) && !path.len &&
	    !requests->condition && strcmp(requests->methods, "*") == 0) /* these have no requests */
		return requests->is_denial ? network_deny(requests->reader, host, NULL)
		                           : network_allow(requests->reader, host);
	if (network_parse_host(requests->reader, host, requests->is_denial, &rule, &strings) < 0)
		return -EINVAL;
	bool covers_below = bytes_drop_suffix(&path, "/**");
	covers_below |= bytes_drop_suffix(&path, "/");
	return requests->is_denial ? add_denial(requests, &rule, path) : add_grant(requests, &rule, path, covers_below);
}

/* A value is one text or a list of them. An empty list counts as one entry that is no text. */
static size_t count_texts(json_t *value)
{
	return json_array_size(value) ?: 1;
}

static json_t *entry_at(json_t *value, size_t index)
{
	return json_is_array(value) ? json_array_get(value, index) : value;
}

/* With `paths` NULL, a host may have its path after it. */
static int add_each(const struct requests *requests, json_t *hosts, json_t *paths)
{
	int result = 0;
	for (size_t i = 0; result == 0 && i < count_texts(hosts) * count_texts(paths); i++) {
		requests->reader->entry = entry_at(hosts, i / count_texts(paths));
		const char *host = json_string_value(requests->reader->entry);
		const char *path = json_string_value(entry_at(paths, i % count_texts(paths)));
		if (!host || (paths && (!path || strchr(host, '/'))))
			return fault_set(requests->reader->fault, 0,
			                 "\"example.com/api\", or {\"domain\": \"example.com\", \"path\": \"/api\"}",
			                 "each entry must name a host, and may name a path");
		result = add_requests(requests, (struct bytes){ (const uint8_t *)host, strcspn(host, "/") },
		                      bytes_of(path ?: strchrnul(host, '/')));
	}
	return result;
}

static int read_requests(struct requests requests, json_t *entry)
{
	json_t *domains = json_object_get(entry, "domain"), *paths = json_object_get(entry, "path"), *member;
	const char *name;
	json_object_foreach(entry, name, member) {
		if (strcmp(name, "access") == 0 && field_is(entry, name, requests.is_denial ? "write" : "read"))
			requests.methods = requests.is_denial ? "WRITE" : "READ";
		else if (member != domains && member != paths && strcmp(name, "reason") != 0 &&
		         strcmp(name, "yesLasts") != 0)
			requests.condition = name;
	}
	return domains ? add_each(&requests, domains, paths) : add_each(&requests, paths ?: entry, NULL);
}

int read_request_grant(struct reader *reader, json_t *value)
{
	return read_requests((struct requests){ reader, false, "*" }, value);
}

int read_grant_of_reads(struct reader *reader, json_t *value)
{
	return read_requests((struct requests){ reader, false, "READ" }, value);
}

int read_request_denial(struct reader *reader, json_t *value)
{
	return read_requests((struct requests){ reader, true, "*" }, value);
}

int read_denial_of_writes(struct reader *reader, json_t *value)
{
	return read_requests((struct requests){ reader, true, "WRITE" }, value);
}

/* Any two addresses count as the same, which at worst opens TLS without need. */
static bool may_cover(const struct rule *outer, const struct rule *inner)
{
	return outer->kind == RULE_ANY || (outer->kind == RULE_BELOW && name_is_below(inner->key, outer->key)) ||
	       (outer->kind == inner->kind && strcmp(outer->key, inner->key) == 0);
}

int requests_end(struct reader *reader)
{
	struct ruleset *allowed = &reader->settings->policy.allow;
	size_t count = allowed->count;
	for (size_t i = 0; i < reader->whole_hosts.count; i++) {
		const struct rule *host = &reader->whole_hosts.entries[i].rule;
		bool is_narrowed = false;
		for (const struct ruleset_entry *other = allowed->entries; other < allowed->entries + count; other++)
			is_narrowed |= other->rule.methods && other->rule.file == reader->file &&
			               (may_cover(host, &other->rule) || may_cover(&other->rule, host));
		if (is_narrowed && add_rule(&(struct requests){ reader, false, "*" }, host, bytes_of(""), "") < 0)
			return -EINVAL;
	}
	return 0;
}
