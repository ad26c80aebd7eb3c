#include "jaild/cli/variables.h"

#include "policy/settings/load.h"

#include <stdio.h>

static int read_rules(struct settings *settings,
                      int (*add)(struct settings *settings, struct bytes rule, struct fault *fault), const char *name,
                      struct fault *fault)
{
	struct bytes rest = bytes_of(getenv(name) ?: "");
	for (struct bytes rule; bytes_word(&rest, ", \t\r\n\v\f", &rule);)
		if (add(settings, rule, fault) < 0)
			return fault_locate(fault, "%s", name);
	return 0;
}

int variables_read_denials(struct settings *settings, struct fault *fault)
{
	return read_rules(settings, settings_deny, "JAILD_DENY", fault);
}

int variables_read_policy(struct settings *settings, struct fault *fault)
{
	const char *path = getenv("JAILD_CONFIG");
	if (path && path[0] && settings_load(settings, path, fault) < 0)
		return fault_locate(fault, "JAILD_CONFIG");
	return read_rules(settings, settings_allow, "JAILD_ALLOW", fault) ?: variables_read_denials(settings, fault);
}

int variables_read_publications(struct settings *settings, struct fault *fault)
{
	return read_rules(settings, settings_publish, "JAILD_PUBLISH", fault);
}

/* The name of the first of the two that is set and not empty, or NULL. */
static const char *first_set(const char *lower, const char *upper)
{
	return (getenv(lower) ?: "")[0] ? lower : (getenv(upper) ?: "")[0] ? upper : NULL;
}

static int read_proxy(struct upstream_proxy *proxy, const char *name, struct fault *fault)
{
	if (!name || upstream_parse(bytes_of(getenv(name) ?: ""), proxy, fault) == 0)
		return 0;
	snprintf(fault->remedy, sizeof(fault->remedy), "http://HOST:PORT there or in --upstream-proxy, or unset %s",
	         name);
	return fault_locate(fault, "%s", name);
}

static int read_proxies(struct upstream *upstream, bool has_flag, struct fault *fault)
{
	const char *bypass = first_set("no_proxy", "NO_PROXY");
	int result = bypass ? upstream_add_bypass(upstream, bytes_of(getenv(bypass) ?: ""), fault) : 0;
	if (result < 0 || has_flag)
		return result;
	const char *plain = first_set("http_proxy", "HTTP_PROXY"), *tunnels = first_set("https_proxy", "HTTPS_PROXY");
	if (!plain && !tunnels)
		tunnels = first_set("all_proxy", "ALL_PROXY");
	return read_proxy(&upstream->plain, plain, fault) ?: read_proxy(&upstream->tunnels, tunnels, fault);
}

/* A proxy that no rule leads to is no reason to fail. But a named jail may be given such a rule later. */
int variables_read_proxy(struct settings *settings, bool has_flag, struct fault *fault)
{
	bool is_needed = policy_reaches_out(&settings->policy);
	if (!(is_needed || settings->policy.jail_name) || (settings->names_upstream && !has_flag))
		return 0;
	int result = read_proxies(&settings->upstream, has_flag, fault);
	if (result == 0 || is_needed)
		return result;
	warnings_add(&settings->warnings, "%s; hosts that you allow later are dialled without it", fault->cause);
	return 0;
}
