#include "policy/settings.h"

#include "common/fd.h"
#include "common/text.h"
#include "policy/document.h"
#include "policy/lookalike.h"
#include "policy/path_variable.h"
#include "policy/sections.h"
#include "policy/shadowing.h"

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

/* A path may hold any character, so a slip in one is no error. But the rule would then cover nothing. */
static void warn_of_odd_path(struct settings *settings, struct bytes rule)
{
	struct bytes path = bytes_trim(rule);
	if (!bytes_drop_prefix(&path, "unix:"))
		return;
	const char *oddity = lookalike_in(path);
	if (!oddity && memmem(path.at, path.len, "/$", strlen("/$")))
		oddity = "a $ that is not at its start";
	if (oddity)
		warnings_add(&settings->warnings, "the path %.*s holds %s, which is taken as part of a file's name",
		             BYTES_ARGS(path), oddity);
}

static int add_plain_rule(struct settings *settings, struct ruleset *set, struct bytes rule, struct fault *fault)
{
	int result = policy_add(set, rule, fault);
	if (result == 0)
		warn_of_odd_path(settings, rule);
	return result;
}

int settings_allow(struct settings *settings, struct bytes rule, struct fault *fault)
{
	return add_plain_rule(settings, &settings->policy.allow, rule, fault);
}

int settings_deny(struct settings *settings, struct bytes rule, struct fault *fault)
{
	return add_plain_rule(settings, &settings->policy.deny, rule, fault);
}

static int copy_last_denial(struct settings *settings, struct ruleset *to, struct fault *fault)
{
	const struct ruleset *all = &settings->policy.deny;
	return ruleset_add(to, &all->entries[all->count - 1].rule, fault);
}

int settings_deny_quietly(struct settings *settings, struct bytes rule, struct fault *fault)
{
	return settings_deny(settings, rule, fault) ?: copy_last_denial(settings, &settings->policy.quiet, fault);
}

/* Only in a file may a path start with a variable. */
static int add_file_rule(struct settings *settings, struct ruleset *set, const char *text, struct fault *fault)
{
	struct bytes path = bytes_trim(bytes_of(text));
	if (!bytes_drop_prefix(&path, "unix:") || !path.len || path.at[0] != '$')
		return add_plain_rule(settings, set, bytes_of(text), fault);
	settings->has_variables = true;
	warn_of_odd_path(settings, bytes_of(text));
	return path_variable_add_rule(set, set == &settings->policy.deny, path, &settings->warnings, fault);
}

static int allow(struct settings *settings, const char *text, struct fault *fault)
{
	return add_file_rule(settings, &settings->policy.allow, text, fault);
}

static int deny(struct settings *settings, const char *text, struct fault *fault)
{
	return add_file_rule(settings, &settings->policy.deny, text, fault);
}

static int deny_resolved(struct settings *settings, const char *text, struct fault *fault)
{
	return deny(settings, text, fault) ?: copy_last_denial(settings, &settings->denied_resolved, fault);
}

static int deny_quietly(struct settings *settings, const char *text, struct fault *fault)
{
	return deny(settings, text, fault) ?: copy_last_denial(settings, &settings->policy.quiet, fault);
}

static PRINTF(3) int allow_formatted(struct settings *settings, struct fault *fault, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return length < 0 ? fault_no_memory(fault) : allow(settings, text, fault);
}

static int allow_ports(struct settings *settings, const char *text, struct fault *fault)
{
	struct bytes ports = bytes_trim(bytes_of(text));
	if (strspn((const char *)ports.at, "0123456789-") != ports.len ||
	    allow_formatted(settings, fault, "localhost:%.*s", BYTES_ARGS(ports)) < 0)
		return lookalike_refuse(ports, fault)
		               ?: fault_set(fault, 0, "[5432, \"8000-8099\"]",
		                            "'%s' is not a port from 1 to 65535, or a rising range", text);
	return 0;
}

static int allow_socket(struct settings *settings, const char *text, struct fault *fault)
{
	struct bytes path = bytes_trim(bytes_of(text));
	bytes_drop_prefix(&path, "unix:");
	const char *home = getenv("HOME");
	bool at_home = home && bytes_drop_prefix(&path, "~/");
	return allow_formatted(settings, fault, "unix:%s%s%.*s", at_home ? home : "", at_home ? "/" : "",
	                       BYTES_ARGS(path));
}

int settings_publish(struct settings *settings, struct bytes text, struct fault *fault)
{
	int result = publications_add(&settings->publications, text, fault);
	return result < 0 ? lookalike_refuse(text, fault) ?: result : 0;
}

static int publish(struct settings *settings, const char *text, struct fault *fault)
{
	return settings_publish(settings, bytes_of(text), fault);
}

static int bypass(struct settings *settings, const char *text, struct fault *fault)
{
	return upstream_add_bypass(&settings->upstream, bytes_of(text), fault);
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

/* A file cannot switch off what a flag or another file has switched on. */
static int take_host_match(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	if (!json_is_boolean(value))
		return wrong_type(key, "true or false", fault);
	settings->checks_tls_names |= json_is_true(value);
	return 0;
}

/* Its effect needs all of the file's rules: see take_root(). */
static int check_managed_only(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	return json_is_boolean(value) ? 0 : wrong_type(key, "true or false", fault);
}

static int take_proxy(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	if (!json_is_string(value))
		return wrong_type(key, "a URL", fault);
	struct upstream_proxy *proxy =
	        strcmp(key->name, "http") == 0 ? &settings->upstream.plain : &settings->upstream.tunnels;
	settings->names_upstream = true;
	return upstream_parse(bytes_of(json_string_value(value)), proxy, fault);
}

static int take_bypass(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
{
	return json_is_string(value) ? bypass(settings, json_string_value(value), fault)
	                             : take_list(settings, key, value, fault);
}

/*
 * An unknown key is an error: a typo, or a restriction that jaild cannot enforce, must not widen the policy in silence.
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

static int take_parent_proxy(struct settings *settings, const struct key *key, json_t *value, struct fault *fault)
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
	{ "quietlyDeniedDomains", take_list, deny_quietly, "[\"example.com\"]" },
	{ "deniedResolvedAddresses", take_list, deny_resolved, "[\"10.0.0.0/8\"]" },
	{ "allowLocalhostConnections", take_localhost, allow_ports, "[5432, \"8000-8099\"]" },
	{ "allowLocalPorts", take_localhost, allow_ports, "[5432, \"8000-8099\"]" },
	{ "allowUnixSockets", take_list, allow_socket, "[\"/run/app.sock\"]" },
	{ "allowAllUnixSockets", take_all_sockets, NULL, "true" },
	{ "allowManagedDomainsOnly", check_managed_only, NULL, "true" },
	{ "requireHostMatch", take_host_match, NULL, "true" },
	{ "parentProxy", take_parent_proxy },
	{ "publish", take_list, publish, "[3000, \"8080:80\"]" },
	/* These have no effect here. */
	{ "allowLocalBinding" },
	{ "allowMachLookup" },
	{ "strictAllowlist" },
	{ "deniedDomainReasons" },
	{ "default" },
};

static const struct key *network_key(const char *name)
{
	for (const struct key *key = network_keys; key < network_keys + COUNT(network_keys); key++)
		if (strcmp(key->name, name) == 0)
			return key;
	return NULL;
}

bool settings_key_holds_rules(const char *name)
{
	const struct key *key = network_key(name);
	return key && key->take && key->take != take_parent_proxy && key->take != check_managed_only;
}

/* "publish" is too common a word to give a misplaced section away. */
static void consider_network_keys(struct nearest *nearest)
{
	for (const struct key *key = network_keys; key < network_keys + COUNT(network_keys); key++)
		if (key->take && key->each != publish)
			nearest_consider(nearest, key->name);
}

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

/* Keys beside a network section are ignored, so there a stray one gets only a warning. */
static int check_sections(struct settings *settings, json_t *root, bool has_network, struct fault *fault)
{
	int result = sections_find_stray(root, consider_network_keys, fault);
	if (!has_network)
		return result ?: sections_require_settings(root, fault);
	if (result < 0)
		warnings_add(&settings->warnings, "ignored: %s", fault->cause);
	return 0;
}

static int take_root(struct settings *settings, json_t *root, struct fault *fault)
{
	json_t *holders[] = { json_object_get(root, "sandbox"), root };
	size_t first_rule = settings->policy.allow.count;
	bool has_network = false, is_managed = false;
	for (size_t i = 0; i < COUNT(holders); i++) {
		json_t *network = json_object_get(holders[i], "network");
		if (network && take_object(settings, network_keys, COUNT(network_keys), network, fault) < 0)
			return fault_locate(fault, "%s", holders[i] == root ? "network" : "sandbox.network");
		has_network = has_network || network;
		is_managed |= json_is_true(json_object_get(network, "allowManagedDomainsOnly"));
		settings->confines_files |= has_content(json_object_get(holders[i], "filesystem")) ||
		                            has_content(json_object_get(holders[i], "credentials"));
	}
	json_t *permissions = json_object_get(root, "permissions");
	int result = check_sections(settings, root, has_network, fault);
	result = result ?: take_permissions(&settings->policy.allow, permissions, "allow", fault);
	result = result ?: take_permissions(&settings->policy.deny, permissions, "deny", fault);
	if (result < 0 || !is_managed)
		return result;
	return managed_domains_add_file(&settings->managed, &settings->policy.allow, first_rule, fault);
}

int settings_parse(struct settings *settings, struct bytes json, struct fault *fault)
{
	json_t *root = document_parse(json, fault);
	int result = root ? take_root(settings, root, fault) : -EINVAL;
	json_decref(root);
	return result;
}

json_t *settings_read(const char *path, struct fault *fault)
{
	AUTO_FREE char *text = NULL;
	ssize_t length = file_read(path, SETTINGS_FILE_MAX, &text);
	json_t *root = NULL;
	if (length == -EFBIG)
		fault_set(fault, 0, NULL, "%s: the file is larger than the limit of %d MiB", path,
		          SETTINGS_FILE_MAX >> 20);
	else if (length == -ENOENT && lookalike_refuse(bytes_of(path), fault) < 0)
		fault_locate(fault, "no such file");
	else if (length < 0)
		fault_set(fault, (int)-length, strcmp(path, "-") == 0 ? "/dev/stdin" : NULL, "cannot read '%s'", path);
	else if (!(root = document_parse((struct bytes){ (const uint8_t *)text, (size_t)length }, fault)))
		fault_locate(fault, "%s", path);
	return root;
}

int settings_take(struct settings *settings, const char *path, json_t *root, struct fault *fault)
{
	struct settings_file *file = malloc(sizeof(*file) + strlen(path) + 1);
	if (!file) {
		json_decref(root);
		return fault_no_memory(fault);
	}
	memcpy(file->path, path, strlen(path) + 1);
	file->root = root;
	SLIST_INSERT_HEAD(&settings->files, file, link);
	size_t first_warning = settings->warnings.count;
	int result = take_root(settings, root, fault);
	warnings_locate(&settings->warnings, first_warning, path);
	return result < 0 ? fault_locate(fault, "%s", path) : 0;
}

int settings_load(struct settings *settings, const char *path, struct fault *fault)
{
	json_t *root = settings_read(path, fault);
	return root ? settings_take(settings, path, root, fault) : -EINVAL;
}

void settings_seal(struct settings *settings)
{
	policy_seal(&settings->policy);
	ruleset_seal(&settings->upstream.bypass);
	ruleset_seal(&settings->denied_resolved);
	settings->policy.is_managed = settings->managed.is_set;
	managed_domains_enforce(&settings->managed, &settings->policy.allow, &settings->warnings);
	shadowing_warn(&settings->policy.allow, &settings->denied_resolved, &settings->warnings);
}

void settings_forget_files(struct settings *settings)
{
	for (struct settings_file *file; (file = SLIST_FIRST(&settings->files));) {
		SLIST_REMOVE_HEAD(&settings->files, link);
		json_decref(file->root);
		free(file);
	}
}

void settings_free(struct settings *settings)
{
	settings_forget_files(settings);
	policy_free(&settings->policy);
	ruleset_free(&settings->upstream.bypass);
	ruleset_free(&settings->managed.listed);
	ruleset_free(&settings->denied_resolved);
	warnings_free(&settings->warnings);
}
