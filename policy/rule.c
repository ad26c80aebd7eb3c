#include "policy/rule.h"

#include "policy/lookalike.h"
#include "policy/request.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
	QUOTED_MAX = 300, /* how much of a bad rule its message repeats */
	GLOB_MAX = 2048,
};

#define EXAMPLES "localhost:5432, example.com:443, *.example.com, 10.0.0.0/8 or unix:/run/app.sock"
#define REQUEST_EXAMPLES "'FETCH example.com' or 'GET,POST example.com/api/**'"
#define UDP_EXAMPLE "udp:localhost:8125"

struct draft {
	struct bytes whole, ports, glob; /* as written; the last without its first slash */
	struct rule rule;
	struct rule_strings *strings;
	struct fault *fault;
};

static PRINTF(3) int refuse(const struct draft *draft, const char *why, const char *remedy_format, ...)
{
	char remedy[FAULT_TEXT_MAX];
	va_list arguments;
	va_start(arguments, remedy_format);
	vsnprintf(remedy, sizeof(remedy), remedy_format, arguments);
	va_end(arguments);
	int shown = draft->whole.len < QUOTED_MAX ? (int)draft->whole.len : QUOTED_MAX;
	return fault_set(draft->fault, 0, remedy, "'%.*s' is not a rule: %s", shown, (const char *)draft->whole.at,
	                 why);
}

/* Refuses the rule, and offers it with another host and the same ports. */
static int respell(const struct draft *draft, const char *why, const char *host)
{
	return refuse(draft, why, strchr(host, ':') ? "[%s]%s%.*s" : "%s%s%.*s", host, draft->ports.len ? ":" : "",
	              (int)draft->ports.len, draft->ports.len ? (const char *)draft->ports.at : "");
}

static bool parse_ports(struct bytes text, struct rule *rule)
{
	struct bytes low = text;
	bytes_until(&text, '-', &low);
	return port_parse(low, &rule->low) && port_parse(text, &rule->high);
}

static bool are_ports(struct bytes text)
{
	return parse_ports(text, &(struct rule){ 0 });
}

static int refuse_relative_path(const struct draft *draft, struct bytes path)
{
	if (are_ports(path))
		return refuse(draft, "a socket needs its full path, and a host named unix needs a final dot",
		              "unix.:%.*s", BYTES_ARGS(path));
	if (path.len && (path.at[0] == '$' || path.at[0] == '~'))
		return refuse(draft, "a socket needs its full path, and nothing is expanded here",
		              "\"unix:$HOME/app.sock\" in a shell, or allowUnixSockets in a settings file");
	return lookalike_refuse(draft->whole, draft->fault)
	               ?: refuse(draft, "a socket needs its full path", "unix:/run/app.sock, unix:/run/app/ or unix:*");
}

static int parse_unix(struct draft *draft, struct bytes path)
{
	draft->rule.kind = RULE_UNIX_ANY;
	if (bytes_is(path, "*"))
		return 0;
	if (!path.len || path.at[0] != '/')
		return refuse_relative_path(draft, path);
	if (bytes_has(path, "*"))
		return refuse(draft, "paths take no patterns", "a folder with a final slash, as in unix:/run/app/");
	if (!bytes_copy(path, draft->strings->key, sizeof(draft->strings->key)))
		return refuse(draft, "the path is too long", "a folder above it, with a final slash");
	draft->rule.kind = path.at[path.len - 1] == '/' ? RULE_UNIX_FOLDER : RULE_UNIX_FILE;
	return 0;
}

/* Spells a remedy. With no ports it is the host alone. */
static const char *join(struct bytes host, struct bytes ports, char out[FAULT_TEXT_MAX])
{
	if (ports.len)
		snprintf(out, FAULT_TEXT_MAX, "%.*s%s:%.*s", BYTES_ARGS(host),
		         bytes_is_any_case(host, "unix") ? "." : "", BYTES_ARGS(ports));
	else
		snprintf(out, FAULT_TEXT_MAX, "%.*s", BYTES_ARGS(host));
	return out;
}

static struct bytes without_user(struct bytes text)
{
	for (struct bytes user; bytes_until(&text, '@', &user);)
		continue;
	return text;
}

static const char *default_port(struct bytes scheme)
{
	static const char *const ports[][2] = {
		{ "http", "80" }, { "https", "443" }, { "git+https", "443" }, { "ws", "80" },
		{ "wss", "443" }, { "ssh", "22" },    { "git+ssh", "22" },    { "git", "9418" },
	};
	for (size_t i = 0; i < COUNT(ports); i++)
		if (bytes_is_any_case(scheme, ports[i][0]))
			return ports[i][1];
	return "";
}

/* A URL or a login may hold a password. So neither is refused with refuse(), which would repeat it. */
static int refuse_url(const struct draft *draft, struct bytes scheme, struct bytes rest)
{
	struct bytes authority = rest, host, ports;
	bytes_word(&rest, "/?#", &authority);
	authority = without_user(authority);
	host_port_split(authority, &host, &ports);
	char remedy[sizeof("udp:") + FAULT_TEXT_MAX];
	join(host, are_ports(ports) ? ports : bytes_of(default_port(scheme)),
	     stpcpy(remedy, bytes_is_any_case(scheme, "udp") ? "udp:" : ""));
	return fault_set(draft->fault, 0, remedy, "'%.*s://%.*s' is not a rule: it is a URL",
	                 BYTES_ARGS(without_user(scheme)), BYTES_ARGS(authority));
}

/* git@host:repo and user@host mean ssh. In user:password@host:5432/db, the port is given. */
static int refuse_login(const struct draft *draft)
{
	struct bytes place = without_user(draft->whole), user = { draft->whole.at, draft->whole.len - place.len };
	struct bytes host, ports, before_path = place;
	bytes_until(&(struct bytes){ place.at, place.len }, '/', &before_path);
	host_port_split(before_path, &host, &ports);
	bool has_password = bytes_has(user, ":");
	bool has_port = are_ports(ports) && (has_password || before_path.len == place.len);
	char remedy[FAULT_TEXT_MAX];
	join(host, has_port ? ports : bytes_of(has_password ? "" : "22"), remedy);
	return fault_set(draft->fault, 0, host.len ? remedy : EXAMPLES,
	                 "'%.*s%.*s' is not a rule: a rule names a host and a port, with no user or path",
	                 BYTES_ARGS(has_password ? bytes_of("...@") : user), BYTES_ARGS(place));
}

/* host:5432/db has a path after its port, and in host:team/repo.git, as git and scp write it, the path is all. */
static int refuse_ports(const struct draft *draft, struct bytes host)
{
	struct bytes path = draft->ports, port = path;
	char remedy[FAULT_TEXT_MAX];
	if (bytes_is_any_case(host, "udp"))
		return refuse(draft, "a rule for UDP names a host and one port", UDP_EXAMPLE);
	if (bytes_drop_suffix_any_case(&port, "/udp"))
		return refuse(draft, "a rule for UDP starts with udp:", "udp:%s", join(host, port, remedy));
	bool has_path = bytes_until(&path, '/', &port) || bytes_drop_suffix(&path, ".git");
	if (has_path && host.len)
		return refuse(draft, "a rule has no path", "%s",
		              join(host, are_ports(port) ? port : bytes_of("22"), remedy));
	return refuse(draft, "ports are numbers from 1 to 65535", "%.*s:443, %.*s:8000-8099, or %.*s for every port",
	              BYTES_ARGS(host), BYTES_ARGS(host), BYTES_ARGS(host));
}

static void format_network(const struct rule *rule, char *out, size_t size)
{
	char address[ADDRESS_TEXT_MAX];
	address_format(&rule->network, address);
	if (rule->bits == ADDRESS_BITS)
		snprintf(out, size, "%s", address);
	else
		snprintf(out, size, "%s/%d", address, rule->bits - (strchr(address, ':') ? 0 : ADDRESS_V4_PREFIX));
}

static int parse_network(struct draft *draft, struct bytes host)
{
	struct bytes written;
	char text[ADDRESS_TEXT_MAX + sizeof("/128")];
	struct address address;
	uint64_t bits;
	if (bytes_drop_prefix(&host, "[") && !bytes_drop_suffix(&host, "]"))
		return refuse(draft, "a bracket is not closed", "[fd00::/8]:443");
	if (!bytes_until(&host, '/', &written) || !bytes_copy(written, text, sizeof(text)) ||
	    !address_parse(text, &address))
		return refuse(draft, "a rule has no path", "the host alone, or a network such as 10.0.0.0/8");
	unsigned offset = bytes_has(written, ":") ? 0 : ADDRESS_V4_PREFIX;
	if (!bytes_number(host, ADDRESS_BITS - offset, &bits))
		return refuse(draft, "the prefix length is out of range", "10.0.0.0/8 or [fd00::/8]");
	draft->rule.kind = RULE_NETWORK;
	draft->rule.bits = (uint8_t)(bits + offset);
	draft->rule.network = address_masked(&address, draft->rule.bits);
	if (draft->rule.bits == ADDRESS_BITS && address_is_localhost(&address)) {
		draft->rule.kind = RULE_LOCALHOST; /* as without the prefix length */
		draft->rule.bits = 0;
		draft->rule.network = (struct address){ 0 };
		return 0;
	}
	if (address_equal(&address, &draft->rule.network))
		return 0;
	format_network(&draft->rule, text, sizeof(text));
	return respell(draft, "the address has bits set beyond its prefix", text);
}

static int parse_address(struct draft *draft, struct bytes host, const struct destination *destination)
{
	char text[HOST_NAME_SIZE];
	bytes_drop_suffix(&host, ".");
	bool is_v4 = !bytes_has(host, ":");
	if (is_v4 && !(bytes_copy(host, text, sizeof(text)) && address_parse(text, &(struct address){ 0 })))
		return respell(draft, "an IPv4 address is four decimal numbers", destination->host);
	if (bytes_drop_prefix(&host, "::1:"))
		return refuse(draft, "a port after an IPv6 address needs brackets", "[::1]:%.*s", BYTES_ARGS(host));
	if (destination->kind == HOST_LOCALHOST)
		return 0;
	draft->rule.kind = RULE_NETWORK;
	draft->rule.network = destination->address;
	draft->rule.bits = ADDRESS_BITS;
	return 0;
}

static int parse_host(struct draft *draft, struct bytes host)
{
	if (bytes_is(host, "*")) {
		draft->rule.kind = RULE_ANY;
		return 0;
	}
	if (bytes_has(host, "/"))
		return parse_network(draft, host);
	if (bytes_drop_prefix(&host, "."))
		return refuse(draft, "a name does not start with a dot", "*%.*s", BYTES_ARGS(draft->whole));
	bool below = bytes_drop_prefix(&host, "*.");
	if (bytes_has(host, "*"))
		return refuse(draft, "a wildcard stands only for the first labels of a name",
		              "*.example.com, or a network such as 10.0.0.0/8");
	struct destination destination;
	if (!destination_of_host(host, 0, &destination))
		return refuse(draft, "that is no host name or address", EXAMPLES);
	draft->rule.kind = RULE_LOCALHOST;
	if (destination.kind == HOST_NAME) {
		draft->rule.kind = below ? RULE_BELOW : RULE_NAME;
		memcpy(draft->strings->key, destination.host, sizeof(destination.host));
	} else if (destination.kind == HOST_ADDRESS || !address_is_unspecified(&destination.address)) {
		if (below)
			return refuse(draft, "a wildcard never covers an address", "a network such as 10.0.0.0/8");
		return parse_address(draft, host, &destination);
	}
	return 0;
}

static int parse_host_and_ports(struct draft *draft)
{
	struct bytes rest = draft->whole, scheme, host;
	if (bytes_until(&rest, ':', &scheme) && bytes_drop_prefix(&rest, "//"))
		return refuse_url(draft, scheme, rest);
	rest = draft->whole;
	if (bytes_drop_prefix_any_case(&rest, "unixgram:/"))
		return refuse(draft, "a datagram socket can send to any path, so they are allowed all or none",
		              "unixgram:*");
	if (draft->whole.at[0] == '/')
		return refuse(draft, "a socket's path needs a prefix", "unix:%.*s", BYTES_ARGS(draft->whole));
	if (lookalike_refuse(draft->whole, draft->fault) < 0)
		return -EINVAL;
	if (bytes_has(draft->whole, "@"))
		return refuse_login(draft);
	if (bytes_has(draft->whole, ", "))
		return refuse(draft, "it holds a comma or a blank", "one rule at a time, such as " EXAMPLES);
	for (size_t i = 0; i < draft->whole.len; i++)
		if (draft->whole.at[i] > '~')
			return refuse(draft, "it is not ASCII", "the name's xn-- form, which the idn2 command prints");
	rest = draft->whole;
	bytes_drop_prefix(&rest, ":");
	if (are_ports(rest))
		return refuse(draft, "a port needs a host", "localhost:%.*s", BYTES_ARGS(rest));

	host_port_split(draft->whole, &host, &draft->ports);
	if (draft->ports.at && !parse_ports(draft->ports, &draft->rule))
		return refuse_ports(draft, host);
	if (draft->rule.low > draft->rule.high)
		return refuse(draft, "the range runs backwards", "%.*s:%u-%u", BYTES_ARGS(host), draft->rule.high,
		              draft->rule.low);
	return parse_host(draft, host);
}

/* udp:53 is a port of a host named udp, so a rule for UDP has a second colon. */
static bool has_udp_prefix(struct bytes text)
{
	return bytes_drop_prefix_any_case(&text, "udp:") && bytes_has(text, ":") && !bytes_drop_prefix(&text, "//");
}

static int parse_udp(struct draft *draft)
{
	struct draft inner = *draft;
	bytes_drop_prefix_any_case(&inner.whole, "udp:");
	if (has_udp_prefix(inner.whole) || parse_host_and_ports(&inner) < 0 || !inner.rule.low ||
	    inner.rule.low != inner.rule.high)
		return lookalike_refuse(draft->whole, draft->fault)
		               ?: refuse(draft, "a rule for UDP names a host and one port", UDP_EXAMPLE);
	draft->rule = inner.rule;
	draft->rule.is_udp = true;
	return 0;
}

/* Takes the methods and the blank after them. Returns 0 if the text starts with none. */
static uint32_t take_methods(struct bytes *text)
{
	const uint8_t *blank = memrchr(text->at, ' ', text->len);
	struct bytes rest = *text, list;
	uint32_t methods =
	        blank && bytes_take(&rest, (size_t)(blank - text->at), &list) ? methods_parse(bytes_trim(list)) : 0;
	if (methods)
		*text = bytes_trim(rest);
	return methods;
}

static int parse_request(struct draft *draft, struct bytes text)
{
	uint32_t methods = take_methods(&text) ?: EVERY_METHOD;
	if (lookalike_refuse(draft->whole, draft->fault) < 0)
		return -EINVAL;
	if (bytes_has(text, " "))
		return refuse(
		        draft,
		        "before the host it may have only methods, with commas between, and a blank in a path is %20",
		        REQUEST_EXAMPLES);
	uint16_t usual_port = bytes_drop_prefix_any_case(&text, "http://") ? HTTP_PORT : HTTPS_PORT;
	bytes_drop_prefix_any_case(&text, "https://");
	struct draft inner = *draft;
	inner.whole = text;
	if (bytes_until(&text, '/', &inner.whole) && !bytes_is(text, "**"))
		draft->glob = text;
	if (!inner.whole.len || (!draft->glob.at && methods_parse(inner.whole) && !bytes_is(inner.whole, "*")))
		return refuse(draft, "it names no host; in a shell, it needs quotes", REQUEST_EXAMPLES);
	if (bytes_has(draft->glob, "?#\\[]{}") || draft->glob.len > GLOB_MAX)
		return refuse(draft, "its path has a query, a wildcard other than * and **, or too many characters",
		              REQUEST_EXAMPLES);
	if (draft->glob.at && request_path_has_dot_segment(draft->glob))
		return refuse(draft, "its path has a dot segment, which no request may have", REQUEST_EXAMPLES);
	if (parse_host_and_ports(&inner) < 0)
		return -EINVAL;
	draft->rule = inner.rule;
	draft->rule.methods = methods;
	if (!draft->rule.low)
		draft->rule.low = draft->rule.high = usual_port;
	return 0;
}

const char *rule_glob(const struct rule *rule)
{
	return strchr(rule->text, '/') ?: "**";
}

/* Without its final dot, such a name would read as a socket's prefix or as a range of ports. */
static bool needs_final_dot(const struct rule *rule)
{
	if (rule->kind == RULE_NAME && rule->methods)
		return are_ports(bytes_of(rule->key)) || methods_parse(bytes_of(rule->key));
	return rule->kind == RULE_NAME && (rule->low ? strcmp(rule->key, "unix") == 0 : are_ports(bytes_of(rule->key)));
}

const char *rule_for_host(const char *host, uint16_t port, char out[DESTINATION_TEXT_MAX])
{
	return host_port_format(strcmp(host, "unix") == 0 ? "unix." : host, port, out);
}

static void format(const struct rule *rule, struct bytes glob, char out[RULE_TEXT_MAX])
{
	static const char *const prefixes[] = {
		[RULE_LOCALHOST] = "localhost",
		[RULE_NAME] = "",
		[RULE_BELOW] = "*.",
		[RULE_NETWORK] = "",
		[RULE_ANY] = "*",
		[RULE_DATAGRAMS] = "unixgram:*",
		[RULE_UNIX_FILE] = "unix:",
		[RULE_UNIX_FOLDER] = "unix:",
		[RULE_UNIX_ANY] = "unix:*",
	};
	char network[ADDRESS_TEXT_MAX + sizeof("/128")] = "", ports[sizeof(":65535-65535")] = "";
	if (rule->kind == RULE_NETWORK)
		format_network(rule, network, sizeof(network));
	if (rule->low && !(rule->methods && rule->low == HTTPS_PORT && rule->high == HTTPS_PORT))
		snprintf(ports, sizeof(ports), rule->low == rule->high ? ":%u" : ":%u-%u", rule->low, rule->high);
	char *end = stpcpy(out, rule->is_udp ? "udp:" : "");
	if (rule->methods)
		end = stpcpy(end + strlen(methods_format(rule->methods, end)), " ");
	end += snprintf(end, RULE_TEXT_MAX - (size_t)(end - out), strchr(network, ':') ? "%s%s[%s]%s" : "%s%s%s%s",
	                prefixes[rule->kind], rule->key, needs_final_dot(rule) ? "." : network, ports);
	if (glob.at)
		sprintf(end, "/%.*s", BYTES_ARGS(glob));
}

static int parse(struct bytes text, bool is_request, struct rule *out, struct rule_strings *strings,
                 struct fault *fault)
{
	text = bytes_trim(text);
	struct draft draft = {
		.whole = text,
		.rule = { .high = UINT16_MAX, .key = strings->key, .text = strings->text },
		.strings = strings,
		.fault = fault,
	};
	strings->key[0] = '\0';
	if (!text.len)
		return fault_set(fault, 0, EXAMPLES, "a rule is empty");
	for (size_t i = 0; i < text.len; i++)
		if (text.at[i] < ' ' || text.at[i] == 0x7f)
			return refuse(&draft, "it holds a control character", "one rule at a time, such as " EXAMPLES);
	int result = 0;
	if (is_request || take_methods(&(struct bytes){ text.at, text.len }))
		result = parse_request(&draft, text);
	else if (bytes_is_any_case(text, "unixgram:*"))
		draft.rule.kind = RULE_DATAGRAMS;
	else if (has_udp_prefix(text))
		result = parse_udp(&draft);
	else
		result = bytes_drop_prefix_any_case(&text, "unix:") ? parse_unix(&draft, text)
		                                                    : parse_host_and_ports(&draft);
	if (result < 0)
		return result;
	format(&draft.rule, draft.glob, strings->text);
	*out = draft.rule;
	return 0;
}

int rule_parse(struct bytes text, struct rule *out, struct rule_strings *strings, struct fault *fault)
{
	return parse(text, false, out, strings, fault);
}

int rule_parse_request(struct bytes text, struct rule *out, struct rule_strings *strings, struct fault *fault)
{
	return parse(text, true, out, strings, fault);
}

const char *rule_for_requests(const char *methods, const char *site, char out[RULE_TEXT_MAX])
{
	struct rule rule;
	struct rule_strings strings;
	snprintf(out, RULE_TEXT_MAX, "%s %s", methods, site);
	bool is_rule = rule_parse_request(bytes_of(out), &rule, &strings, &(struct fault){ 0 }) == 0;
	return is_rule && bytes_copy(bytes_of(rule.text), out, RULE_TEXT_MAX) ? out : NULL;
}

int rule_parse_canonical(const char *text, struct rule *out, struct rule_strings *strings, struct fault *fault)
{
	int result = rule_parse(bytes_of(text), out, strings, fault);
	if (result == 0 && strcmp(strings->text, text) != 0)
		return fault_set(fault, 0, strings->text, "'%s' is not how that rule is spelled", text);
	return result;
}
