#include "policy/settings/network.h"

#include "policy/lookalike.h"
#include "policy/path_variable.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
	NUMBER_TEXT_MAX = 32,
};

/* NULL on failure. */
static const char *text_of(const struct reader *reader, json_t *entry, char number[NUMBER_TEXT_MAX])
{
	if (json_is_string(entry))
		return json_string_value(entry);
	if (!json_is_integer(entry)) {
		fault_set(reader->fault, 0, "[\"example.com\"], or [5432] for ports",
		          "it must be a list of strings or whole numbers");
		return NULL;
	}
	snprintf(number, NUMBER_TEXT_MAX, "%" JSON_INTEGER_FORMAT, json_integer_value(entry));
	return number;
}

static bool starts_with_variable(struct bytes text, struct bytes *path)
{
	*path = bytes_trim(text);
	return bytes_drop_prefix_any_case(path, "unix:") && path->len && path->at[0] == '$';
}

/* Leaves `out` empty if the rule is dropped. Only in a file may a path start with a variable. */
static int parse(const struct reader *reader, struct bytes text, bool is_denial, struct ruleset *out)
{
	struct settings *settings = reader->settings;
	struct bytes path;
	bool has_variable = starts_with_variable(text, &path);
	if (has_variable) {
		settings->entries_with_variables = settings->entries_with_variables ?: json_array();
		if (json_array_append(settings->entries_with_variables, reader->entry) < 0)
			return fault_no_memory(reader->fault);
	}
	int result = has_variable ? path_variable_add_rule(out, is_denial, path, &settings->warnings, reader->fault)
	                          : policy_add(out, text, reader->fault);
	if (result == 0)
		settings_warn_of_odd_path(settings, text);
	if (out->count)
		out->entries[0].rule.file = reader->file;
	return result;
}

#define AUTO_RULESET __attribute__((cleanup(ruleset_free)))

/* A request has the real path, since a link may change. But $SSH_AUTH_SOCK is the user's, and changes at each login. */
int network_allow(const struct reader *reader, struct bytes text)
{
	AUTO_RULESET struct ruleset parsed = { 0 };
	if (parse(reader, text, false, &parsed) < 0)
		return -EINVAL;
	if (!parsed.count)
		return 0;
	struct rule *rule = &parsed.entries[0].rule;
	char spelling[RULE_TEXT_MAX];
	struct bytes path;
	bool is_only_variable = starts_with_variable(text, &path) && !bytes_has(path, "/");
	snprintf(spelling, sizeof(spelling), "%.*s",
	         BYTES_ARGS(is_only_variable ? bytes_trim(text) : bytes_of(rule->text)));
	return reader_may_allow(reader, rule, spelling)
	               ? ruleset_add(&reader->settings->policy.allow, rule, reader->fault)
	               : 0;
}

/* jaild's wildcard covers only first labels, so a denial of logs.*.example.com widens to *.example.com. */
static struct bytes widen(const struct reader *reader, struct bytes text, char out[RULE_TEXT_MAX])
{
	struct bytes rule = bytes_trim(text), host, ports, labels;
	host_port_split(rule, &host, &ports);
	const uint8_t *star = memrchr(host.at, '*', host.len);
	if (!star || bytes_has(host, ":/ ") || bytes_is_any_case(host, "unix") || bytes_is_any_case(host, "unixgram") ||
	    (star == host.at && (host.len == 1 || star[1] == '.')))
		return text;
	struct bytes rest = { star, host.len - (size_t)(star - host.at) };
	if (!bytes_until(&rest, '.', &labels))
		rest.len = 0;
	snprintf(out, RULE_TEXT_MAX, "*%s%.*s%s%.*s", rest.len ? "." : "", BYTES_ARGS(rest), ports.len ? ":" : "",
	         (int)ports.len, ports.len ? (const char *)ports.at : "");
	reader_warn(reader, "%s is denied in place of %.*s, since a wildcard stands only for the first labels", out,
	            BYTES_ARGS(rule));
	return bytes_of(out);
}

/* Being quiet is a grant: it keeps a denial from the user. */
int network_deny(const struct reader *reader, struct bytes text, struct ruleset *also)
{
	struct policy *policy = &reader->settings->policy;
	AUTO_RULESET struct ruleset parsed = { 0 };
	char wider[RULE_TEXT_MAX];
	if (parse(reader, widen(reader, text, wider), true, &parsed) < 0)
		return -EINVAL;
	const struct rule *rule = &parsed.entries[0].rule;
	if (also == &policy->quiet && !reader_may_grant(reader, "keep quiet about denying %s", rule->text))
		also = NULL;
	return ruleset_add(&policy->deny, rule, reader->fault) ?: also ? ruleset_add(also, rule, reader->fault) : 0;
}

static int deny_entry(const struct reader *reader, json_t *entry, struct ruleset *also)
{
	char number[NUMBER_TEXT_MAX];
	const char *text = text_of(reader, entry, number);
	return text ? network_deny(reader, bytes_of(text), also) : -EINVAL;
}

int read_allow_rule(struct reader *reader, json_t *value)
{
	char number[NUMBER_TEXT_MAX];
	const char *text = text_of(reader, value, number);
	return text ? network_allow(reader, bytes_of(text)) : -EINVAL;
}

int read_deny_rule(struct reader *reader, json_t *value)
{
	return deny_entry(reader, value, NULL);
}

int read_quiet_rule(struct reader *reader, json_t *value)
{
	return deny_entry(reader, value, &reader->settings->policy.quiet);
}

int read_resolved_rule(struct reader *reader, json_t *value)
{
	return deny_entry(reader, value, &reader->settings->denied_resolved);
}

static int read_ports(struct reader *reader, json_t *entry)
{
	char number[NUMBER_TEXT_MAX], rule[RULE_TEXT_MAX];
	const char *text = text_of(reader, entry, number);
	if (!text)
		return -EINVAL;
	struct bytes ports = bytes_trim(bytes_of(text));
	snprintf(rule, sizeof(rule), "localhost:%.*s", BYTES_ARGS(ports));
	if (strspn((const char *)ports.at, "0123456789-") == ports.len && network_allow(reader, bytes_of(rule)) == 0)
		return 0;
	return lookalike_refuse(ports, reader->fault)
	               ?: fault_set(reader->fault, 0, "[5432, \"8000-8099\"]",
	                            "'%s' is not a port from 1 to 65535, or a rising range", text);
}

int read_local_ports(struct reader *reader, json_t *value)
{
	if (json_is_boolean(value))
		return json_is_true(value) ? network_allow(reader, bytes_of("localhost")) : 0;
	if (!json_is_array(value))
		return fault_set(reader->fault, 0, "[5432, \"8000-8099\"]",
		                 "it must be true, false or a list of ports");
	return reader_each(reader, value, read_ports);
}

int read_unix_socket(struct reader *reader, json_t *value)
{
	char number[NUMBER_TEXT_MAX], *rule;
	const char *text = text_of(reader, value, number), *home = getenv("HOME");
	if (!text)
		return -EINVAL;
	struct bytes path = bytes_trim(bytes_of(text));
	bytes_drop_prefix_any_case(&path, "unix:");
	bool at_home = home && bytes_drop_prefix(&path, "~/");
	if (asprintf(&rule, "unix:%s%s%.*s", at_home ? home : "", at_home ? "/" : "", BYTES_ARGS(path)) < 0)
		return fault_no_memory(reader->fault);
	int result = network_allow(reader, bytes_of(rule));
	free(rule);
	return result;
}

int read_all_unix_sockets(struct reader *reader, json_t *value)
{
	return network_allow(reader, bytes_of("unix:*"));
}

int read_host_match(struct reader *reader, json_t *value)
{
	reader->settings->checks_tls_names = true;
	return 0;
}

int read_publication(struct reader *reader, json_t *value)
{
	char number[NUMBER_TEXT_MAX];
	const char *text = text_of(reader, value, number);
	return text ? settings_publish(reader->settings, bytes_of(text), reader->fault) : -EINVAL;
}

int read_managed_domains_only(struct reader *reader, json_t *value)
{
	reader->lists_all_hosts = true;
	return 0;
}

int read_wish_for_file_rules(struct reader *reader, json_t *value)
{
	reader->settings->confines_files = true;
	return 0;
}

static int read_proxy(const struct reader *reader, json_t *value, struct upstream_proxy *out)
{
	if (!json_is_string(value))
		return fault_set(reader->fault, 0, "\"http://proxy.example.com:3128\"", "it must be a URL");
	reader->settings->names_upstream = true;
	return upstream_parse(bytes_of(json_string_value(value)), out, reader->fault);
}

int read_proxy_for_http(struct reader *reader, json_t *value)
{
	return read_proxy(reader, value, &reader->settings->upstream.plain);
}

int read_proxy_for_tunnels(struct reader *reader, json_t *value)
{
	return read_proxy(reader, value, &reader->settings->upstream.tunnels);
}

static int read_bypass_entry(struct reader *reader, json_t *entry)
{
	char number[NUMBER_TEXT_MAX];
	const char *text = text_of(reader, entry, number);
	return text ? upstream_add_bypass(&reader->settings->upstream, bytes_of(text), reader->fault) : -EINVAL;
}

int read_proxy_bypass(struct reader *reader, json_t *value)
{
	return reader_each(reader, value, read_bypass_entry);
}

int network_parse_host(const struct reader *reader, struct bytes text, bool is_denial, struct rule *out,
                       struct rule_strings *strings)
{
	char wider[RULE_TEXT_MAX];
	if (rule_parse(is_denial ? widen(reader, text, wider) : text, out, strings, reader->fault) < 0)
		return -EINVAL;
	return out->kind > RULE_ANY || out->is_udp || out->methods
	               ? fault_set(reader->fault, 0, "example.com or *.example.com:443", "'%s' is no host", out->text)
	               : 0;
}

int read_unopened_host(struct reader *reader, json_t *value)
{
	struct rule rule;
	struct rule_strings strings;
	if (network_parse_host(reader, bytes_of(json_string_value(value) ?: ""), true, &rule, &strings) < 0)
		return -EINVAL;
	return rule.kind == RULE_ANY ? fault_set(reader->fault, 0, "naming each host", "'*' cannot be excluded")
	                             : ruleset_add(&reader->settings->secrets.unopened, &rule, reader->fault);
}

int read_extra_root(struct reader *reader, json_t *value)
{
	struct settings *settings = reader->settings;
	const char *path = json_string_value(value) ?: "";
	if (path[0] != '/') {
		reader_warn(reader, "%s: left out '%s', which is no absolute path", reader->key, path);
		return 0;
	}
	settings->extra_roots = settings->extra_roots ?: json_array();
	return json_array_append(settings->extra_roots, value) < 0 ? fault_no_memory(reader->fault) : 0;
}

int read_unenforceable(struct reader *reader, json_t *value)
{
	return fault_set(reader->fault, 0, "removing it, or parentProxy for a proxy of your own",
	                 "jaild cannot enforce this, and does not run without it");
}

/*
 * Returns 1 and the host if the entry names one, and 0 if it is about something else. To Claude Code, webfetch is no
 * tool. So a grant needs the right case of letters, and a denial does not.
 */
static int find_host(const struct reader *reader, json_t *entry, bool is_denial, struct bytes *host)
{
	bool (*drop_prefix)(struct bytes * in, const char *prefix) =
	        is_denial ? bytes_drop_prefix_any_case : bytes_drop_prefix;
	*host = bytes_trim(bytes_of(json_string_value(entry) ?: ""));
	if (!drop_prefix(host, "WebFetch(") && !drop_prefix(host, "SandboxNetworkAccess("))
		return 0;
	bool is_closed = bytes_drop_suffix(host, ")");
	*host = bytes_trim(*host);
	if (!bytes_drop_prefix_any_case(host, "domain:"))
		return 0;
	return is_closed ? 1
	                 : fault_set(reader->fault, 0, "WebFetch(domain:example.com)", "'%s' lacks its ')'",
	                             json_string_value(entry));
}

int read_host_permission(struct reader *reader, json_t *value)
{
	struct bytes host;
	int result = reader_takes_permissions(reader) ? find_host(reader, value, false, &host) : 0;
	if (result > 0)
		result = network_allow(reader, host);
	return result < 0 ? reader_pass_over_grant(reader, json_string_value(value)) : 0;
}

int read_host_prohibition(struct reader *reader, json_t *value)
{
	struct bytes host;
	int result = find_host(reader, value, true, &host);
	return result > 0 ? network_deny(reader, host, NULL) : result;
}
