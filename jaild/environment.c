#include "jaild/environment.h"

#include "common/jailnet.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LOOPBACK_NAMES "localhost,.localhost,127.0.0.1,::1,0.0.0.0"

static int read_rules(struct ruleset *set, const char *name, struct fault *fault)
{
	struct bytes rest = bytes_of(getenv(name) ?: "");
	for (struct bytes rule; bytes_word(&rest, ", \t\r\n\v\f", &rule);)
		if (policy_add(set, rule, fault) < 0)
			return fault_locate(fault, "%s", name);
	return 0;
}

int environment_read_policy(struct settings *settings, struct fault *fault)
{
	const char *path = getenv("JAILD_CONFIG");
	if (path && path[0] && settings_load(settings, path, fault) < 0)
		return fault_locate(fault, "JAILD_CONFIG");
	return read_rules(&settings->policy.allow, "JAILD_ALLOW", fault)
	               ?: read_rules(&settings->policy.deny, "JAILD_DENY", fault);
}

/* The name of the first of the two that is set and not empty, or NULL. */
static const char *first_set(const char *lower, const char *upper)
{
	return (getenv(lower) ?: "")[0] ? lower : (getenv(upper) ?: "")[0] ? upper : NULL;
}

static int read_proxy(struct parent_proxy *proxy, const char *name, struct fault *fault)
{
	if (!name || parent_parse(bytes_of(getenv(name) ?: ""), proxy, fault) == 0)
		return 0;
	snprintf(fault->remedy, sizeof(fault->remedy), "http://HOST:PORT there or in --upstream-proxy, or unset %s",
	         name);
	return fault_locate(fault, "%s", name);
}

int environment_read_proxy(struct settings *settings, bool has_flag, struct fault *fault)
{
	struct parent *parent = &settings->parent;
	/* A proxy that could never be used is no reason to fail. */
	if (!policy_reaches_out(&settings->policy) || (settings->names_parent && !has_flag))
		return 0;
	const char *bypass = first_set("no_proxy", "NO_PROXY");
	int result = bypass ? parent_add_bypass(parent, bytes_of(getenv(bypass) ?: ""), fault) : 0;
	if (result < 0 || has_flag)
		return result;
	const char *plain = first_set("http_proxy", "HTTP_PROXY"), *tunnels = first_set("https_proxy", "HTTPS_PROXY");
	if (!plain && !tunnels)
		tunnels = first_set("all_proxy", "ALL_PROXY");
	return read_proxy(&parent->plain, plain, fault) ?: read_proxy(&parent->tunnels, tunnels, fault);
}

/* Each names a proxy that cannot be reached from inside, and may hold its password. */
static bool is_proxy_variable(struct bytes name)
{
	static const char *const stems[] = {
		"http", "https", "ftp", "all", "no", "socks", "ws", "wss", "grpc", "rsync"
	};
	static const char *const tools[] = { "npm_config_", "yarn_", "pip_", "cargo_", "global_agent_", "jaild_" };
	for (size_t i = 0; i < COUNT(tools); i++)
		if (bytes_drop_prefix(&name, tools[i]) && bytes_is(name, "proxy"))
			return true;
	if (!bytes_drop_suffix(&name, "_proxy"))
		return false;
	for (size_t i = 0; i < COUNT(stems); i++)
		if (bytes_is(name, stems[i]))
			return true;
	return false;
}

int environment_prepare(const struct options *options, struct fault *fault)
{
	static const char *const proxy_variables[][2] = {
		{ "HTTP_PROXY", JAIL_HTTP_PROXY_URL },
		{ "http_proxy", JAIL_HTTP_PROXY_URL },
		{ "HTTPS_PROXY", JAIL_HTTP_PROXY_URL },
		{ "https_proxy", JAIL_HTTP_PROXY_URL },
		{ "NO_PROXY", LOOPBACK_NAMES },
		{ "no_proxy", LOOPBACK_NAMES },
		{ "JAILD_SOCKS_PROXY", JAIL_SOCKS_PROXY_URL },
	};
	char **kept = environ;
	for (char **entry = environ; *entry; entry++)
		if (!is_proxy_variable((struct bytes){ (const uint8_t *)*entry, strcspn(*entry, "=") }))
			*kept++ = *entry;
	*kept = NULL;
	int result = setenv("JAILD", "1", 1);
	for (size_t i = 0; !options->no_proxy_env && i < COUNT(proxy_variables); i++)
		result = result ?: setenv(proxy_variables[i][0], proxy_variables[i][1], 1);
	return result < 0 ? fault_no_memory(fault) : 0;
}
