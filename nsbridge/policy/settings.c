#include "nsbridge/policy/settings.h"

#include "common/fd.h"
#include "common/text.h"
#include "nsbridge/policy/document.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef int take_text(struct settings *settings, const char *text, struct fault *fault);

struct key {
	const char *name;
	int (*take)(struct settings *settings, const struct key *key, json_t *value, struct fault *fault);
	take_text *each;
	const char *example;
};

static PRINTF(3) int add_rule(struct ruleset *set, struct fault *fault, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return length < 0 ? fault_no_memory(fault) : policy_add(set, bytes_of(text), fault);
}

static int allow(struct settings *settings, const char *text, struct fault *fault)
{
	return policy_add(&settings->policy.allow, bytes_of(text), fault);
}

static int deny(struct settings *settings, const char *text, struct fault *fault)
{
	return policy_add(&settings->policy.deny, bytes_of(text), fault);
}

static int allow_ports(struct settings *settings, const char *text, struct fault *fault)
{
	struct bytes ports = bytes_trim(bytes_of(text));
	if (strspn((const char *)ports.at, "0123456789-") != ports.len ||
	    add_rule(&settings->policy.allow, fault, "localhost:%.*s", BYTES_ARGS(ports)) < 0)
		return fault_set(fault, 0, "[5432, \"8000-8099\"]",
		                 "'%s' is not a port from 1 to 65535, or a rising range", text);
	return 0;
}

static int allow_socket(struct settings *settings, const char *text, struct fault *fault)
{
	struct bytes path = bytes_trim(bytes_of(text));
	bytes_drop_prefix(&path, "unix:");
	const char *home = getenv("HOME");
	bool at_home = home && bytes_drop_prefix(&path, "~/");
	return add_rule(&settings->policy.allow, fault, "unix:%s%s%.*s", at_home ? home : "", at_home ? "/" : "",
	                BYTES_ARGS(path));
}

static int publish(struct settings *settings, const char *text, struct fault *fault)
{
	return publications_add(&settings->publications, bytes_of(text), fault);
}

static int bypass(struct settings *settings, const char *text, struct fault *fault)
{
	return parent_add_bypass(&settings->parent, bytes_of(text), fault);
}

static int wrong_type(const struct key *key, const char *wanted, struct fault *fault)
{
	char remedy[128];
	snprintf(remedy, sizeof(remedy), "\"%s\": %s", key->name, key->example);
	return fault_set(fault, 0, remedy, "it must be %s", wanted);
}

static int take_list(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	if (!json_is_array(value))
		return wrong_type(key, "a list", fault);
	size_t index;
	json_t *item;
	json_array_foreach(value, index, item) {
		char number[32];
		if (json_is_integer(item))
			snprintf(number, sizeof(number), "%" JSON_INTEGER_FORMAT, json_integer_value(item));
		else if (!json_is_string(item))
			return wrong_type(key, "a list of strings or whole numbers", fault);
		int result = key->each(settings, json_string_value(item) ?: number, fault);
		if (result < 0)
			return result;
	}
	return 0;
}

static int take_localhost(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	if (json_is_boolean(value))
		return json_is_true(value) ? allow(settings, "localhost", fault) : 0;
	return json_is_array(value) ? take_list(settings, key, value, fault)
	                            : wrong_type(key, "true, false or a list of ports", fault);
}

static int take_all_sockets(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	if (!json_is_boolean(value))
		return wrong_type(key, "true or false", fault);
	return json_is_true(value) ? allow(settings, "unix:*", fault) : 0;
}

static int take_proxy(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	if (!json_is_string(value))
		return wrong_type(key, "a URL", fault);
	struct parent_proxy *proxy =
	        strcmp(key->name, "http") == 0 ? &settings->parent.plain : &settings->parent.tunnels;
	settings->names_parent = true;
	return parent_parse(bytes_of(json_string_value(value)), proxy, fault);
}

static int take_bypass(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	return json_is_string(value) ? bypass(settings, json_string_value(value), fault)
	                             : take_list(settings, key, value, fault);
}

/* An unknown key is an error: a typo, or a restriction that jaild cannot enforce, must not widen the policy in silence.
 */
static int take_object(struct settings *settings, const struct key *keys, size_t count, json_t *object,
                       struct fault *fault)
{
	if (!json_is_object(object))
		return fault_set(fault, 0, "{ and } around its keys", "it must be an object");
	const char *name;
	json_t *value;
	json_object_foreach(object, name, value) {
		struct nearest nearest = { .to = name };
		const struct key *key = keys;
		for (; key < keys + count && strcmp(key->name, name) != 0; key++)
			nearest_consider(&nearest, key->name);
		if (key == keys + count)
			return fault_set(fault, 0, "correcting or removing it; jaild-policy(5) lists the keys",
			                 "unknown key \"%s\"; the nearest known key is \"%s\"", name, nearest.best);
		if (key->take && key->take(settings, key, value, fault) < 0)
			return fault_locate(fault, "%s", name);
	}
	return 0;
}

static int take_parent(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	static const struct key keys[] = {
		{ "http", take_proxy, NULL, "\"http://proxy.example.com:3128\"" },
		{ "https", take_proxy, NULL, "\"http://proxy.example.com:3128\"" },
		{ "noProxy", take_bypass, bypass, "\"example.com,10.0.0.0/8\"" },
	};
	return take_object(settings, keys, COUNT(keys), value, fault);
}

static const struct key network_keys[] = {
	{ "allowedDomains", take_list, allow, "[\"example.com\"]" },
	{ "deniedDomains", take_list, deny, "[\"example.com\"]" },
	{ "deniedResolvedAddresses", take_list, deny, "[\"10.0.0.0/8\"]" },
	{ "allowLocalhostConnections", take_localhost, allow_ports, "[5432, \"8000-8099\"]" },
	{ "allowLocalPorts", take_localhost, allow_ports, "[5432, \"8000-8099\"]" },
	{ "allowUnixSockets", take_list, allow_socket, "[\"/run/app.sock\"]" },
	{ "allowAllUnixSockets", take_all_sockets, NULL, "true" },
	{ "parentProxy", take_parent },
	{ "publish", take_list, publish, "[3000, \"8080:80\"]" },
	/* These have no effect here. */
	{ "allowLocalBinding" },
	{ "allowMachLookup" },
	{ "strictAllowlist" },
	{ "deniedDomainReasons" },
	{ "default" },
};

static int take_permissions(struct ruleset *set, json_t *permissions, const char *name, struct fault *fault)
{
	json_t *list = json_object_get(permissions, name), *item;
	if (list && !json_is_array(list))
		return fault_set(fault, 0, "[\"WebFetch(domain:example.com)\"]", "permissions.%s: it must be a list",
		                 name);
	size_t index;
	json_array_foreach(list, index, item) {
		struct bytes entry = bytes_trim(bytes_of(json_string_value(item) ?: ""));
		if (!bytes_drop_prefix(&entry, "WebFetch("))
			continue;
		bool is_closed = bytes_drop_suffix(&entry, ")");
		entry = bytes_trim(entry);
		if (!bytes_drop_prefix(&entry, "domain:"))
			continue;
		if (!is_closed)
			fault_set(fault, 0, "WebFetch(domain:example.com)", "'%s' lacks its ')'",
			          json_string_value(item));
		if (!is_closed || policy_add(set, entry, fault) < 0)
			return fault_locate(fault, "permissions.%s", name);
	}
	return 0;
}

/* A section whose lists are all empty asks for nothing. */
static bool has_content(json_t *section)
{
	const char *name;
	json_t *value;
	json_object_foreach(section, name, value)
		if (json_array_size(value) || json_object_size(value) || json_is_true(value) ||
		    json_string_length(value))
			return true;
	return json_array_size(section) > 0;
}

static int take_root(struct settings *settings, json_t *root, struct fault *fault)
{
	json_t *holders[] = { json_object_get(root, "sandbox"), root };
	bool found = false;
	for (size_t i = 0; i < COUNT(holders); i++) {
		json_t *network = json_object_get(holders[i], "network");
		if (network && take_object(settings, network_keys, COUNT(network_keys), network, fault) < 0)
			return fault_locate(fault, "%s", holders[i] == root ? "network" : "sandbox.network");
		found = found || network;
		settings->confines_files |= has_content(json_object_get(holders[i], "filesystem")) ||
		                            has_content(json_object_get(holders[i], "credentials"));
	}
	if (!found)
		return fault_set(fault, 0, "{\"network\": {\"allowedDomains\": [...]}}, alone or inside \"sandbox\"",
		                 "the file has no network section");
	json_t *permissions = json_object_get(root, "permissions");
	return take_permissions(&settings->policy.allow, permissions, "allow", fault)
	               ?: take_permissions(&settings->policy.deny, permissions, "deny", fault);
}

int settings_parse(struct settings *settings, struct bytes json, struct fault *fault)
{
	json_t *root = document_parse(json, fault);
	int result = root ? take_root(settings, root, fault) : -EINVAL;
	json_decref(root);
	return result;
}

int settings_load(struct settings *settings, const char *path, struct fault *fault)
{
	AUTO_FREE char *text = NULL;
	ssize_t length = file_read(path, SETTINGS_FILE_MAX, &text);
	if (length == -EFBIG)
		return fault_set(fault, 0, NULL, "%s: the file is larger than the limit of %d MiB", path,
		                 SETTINGS_FILE_MAX >> 20);
	if (length < 0)
		return fault_set(fault, (int)-length, NULL, "cannot read '%s'", path);
	if (settings_parse(settings, (struct bytes){ (const uint8_t *)text, (size_t)length }, fault) < 0)
		return fault_locate(fault, "%s", path);
	return 0;
}

void settings_seal(struct settings *settings)
{
	policy_seal(&settings->policy);
	ruleset_seal(&settings->parent.bypass);
}

void settings_free(struct settings *settings)
{
	policy_free(&settings->policy);
	ruleset_free(&settings->parent.bypass);
}
