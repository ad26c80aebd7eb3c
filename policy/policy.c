#include "policy/policy.h"

#include "common/path.h"
#include "policy/classify.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

void policy_real_path(const char *path, char out[PATH_MAX])
{
	char known[PATH_MAX], real[PATH_MAX] = "";
	snprintf(known, sizeof(known), "%s", path);
	for (char *slash; !realpath(known, real) && (slash = strrchr(known, '/')); real[0] = '\0')
		*slash = '\0';
	char whole[2 * PATH_MAX];
	snprintf(whole, sizeof(whole), "%s/%s", real, path + strlen(known));
	struct stat status;
	bool needs_slash = path_simplify(whole)[1] &&
	                   (path[strlen(path) - 1] == '/' || (stat(whole, &status) == 0 && S_ISDIR(status.st_mode)));
	size_t length = (size_t)snprintf(out, PATH_MAX, "%.*s", PATH_MAX - 1, whole);
	snprintf(out + length, PATH_MAX - length, "%s", needs_slash ? "/" : "");
}

int policy_add(struct ruleset *set, struct bytes text, struct fault *fault)
{
	struct rule rule;
	struct rule_strings strings;
	int result = rule_parse(text, &rule, &strings, fault);
	if (result == 0 && (rule.kind == RULE_UNIX_FILE || rule.kind == RULE_UNIX_FOLDER)) {
		char real[RULE_TEXT_MAX] = "unix:";
		policy_real_path(rule.key, real + strlen(real));
		result = rule_parse(bytes_of(real), &rule, &strings, fault);
	}
	return result < 0 ? result : ruleset_add(set, &rule, fault);
}

void policy_seal(struct policy *policy)
{
	policy->allow.requests_open_ports = true;
	ruleset_seal(&policy->allow);
	ruleset_seal(&policy->deny);
	ruleset_seal(&policy->quiet);
}

void policy_free(struct policy *policy)
{
	ruleset_free(&policy->allow);
	ruleset_free(&policy->deny);
	ruleset_free(&policy->quiet);
}

struct policy policy_for_udp(const struct policy *policy)
{
	struct policy view = *policy;
	view.allow.view = VIEW_UDP;
	view.deny.view = view.quiet.view = VIEW_BOTH;
	return view;
}

/* Rules for UDP sort first. */
bool policy_has_udp(const struct policy *policy)
{
	return policy->allow.count && policy->allow.entries[0].rule.is_udp;
}

bool policy_add_udp_ports(const struct ruleset *allow, struct port_list *ports)
{
	for (size_t i = 0; i < allow->count && allow->entries[i].rule.is_udp; i++)
		if (!port_list_add(ports, allow->entries[i].rule.low))
			return false;
	return true;
}

bool policy_has_request_rules(const struct policy *policy)
{
	return ruleset_next_for_requests(&policy->allow, NULL) || ruleset_next_for_requests(&policy->deny, NULL);
}

/* 127.0.0.1 and ::1 are one destination, so a network that holds either covers it. */
static const struct rule *find_localhost(const struct ruleset *set, uint16_t port)
{
	return ruleset_find_kind(set, RULE_LOCALHOST, port, false)
	               ?: ruleset_find_address(set, &LOOPBACK_V4, port)
	                          ?: ruleset_find_address(set, &LOOPBACK_V6, port);
}

static const struct rule *find_number(const struct ruleset *set, const struct address *address, uint16_t port)
{
	return address_is_localhost(address) ? find_localhost(set, port) : ruleset_find_address(set, address, port);
}

static bool is_same_host(const struct rule *a, const struct rule *b)
{
	return a->is_udp == b->is_udp && a->methods == b->methods && a->kind == b->kind && a->bits == b->bits &&
	       strcmp(a->key, b->key) == 0 && memcmp(a->network.bytes, b->network.bytes, sizeof(a->network.bytes)) == 0;
}

/*
 * A lookup finds the most specific host, but any of its ranges that holds the port. Which one matters once some are
 * quiet: it is the narrowest, and a loud one in a tie. `denial` is NULL or the start of an entry of policy->deny.
 */
static const struct rule *narrowest_denial(const struct policy *policy, const struct rule *denial, uint16_t port)
{
	if (!denial || !policy->quiet.count)
		return denial;
	const struct ruleset_entry *all = policy->deny.entries, *entry = (const struct ruleset_entry *)denial;
	while (entry > all && is_same_host(&entry[-1].rule, denial))
		entry--;
	for (; entry < all + policy->deny.count && is_same_host(&entry->rule, denial); entry++) {
		const struct rule *rule = &entry->rule;
		int excess = (rule->high - rule->low) - (denial->high - denial->low);
		if (rule->low <= port && port <= rule->high &&
		    (excess < 0 || (excess == 0 && !ruleset_has(&policy->quiet, rule))))
			denial = rule;
	}
	return denial;
}

/* A deny rule is read widely: `localhost` is all of the loopback, and an IPv4 rule sees through IPv6 wrappings. */
static const struct rule *denial_of_address(const struct policy *policy, const struct address *address, uint16_t port)
{
	struct address inner;
	const struct rule *rule = find_number(&policy->deny, address, port);
	if (!rule && address_is_loopback(address))
		rule = ruleset_find_kind(&policy->deny, RULE_LOCALHOST, port, false);
	if (!rule && classify_embedded_v4(address, &inner))
		rule = find_number(&policy->deny, &inner, port);
	return narrowest_denial(policy, rule ?: ruleset_find_kind(&policy->deny, RULE_ANY, port, false), port);
}

static const struct rule *find_name(const struct ruleset *set, const char *name, uint16_t port)
{
	return ruleset_find_name(set, name, port, false) ?: ruleset_find_kind(set, RULE_ANY, port, false);
}

static struct ruling decide(const struct rule *denial, const struct rule *permit, bool learn)
{
	if (denial || permit)
		return (struct ruling){ .allowed = !denial, .reason = REASON_RULE, .rule = denial ?: permit };
	return (struct ruling){ .allowed = learn, .reason = learn ? REASON_LEARNED : REASON_NO_RULE };
}

struct ruling policy_judge(const struct policy *policy, const struct destination *destination, bool is_own)
{
	uint16_t port = destination->port;
	if (destination->kind == HOST_NAME)
		return decide(narrowest_denial(policy, find_name(&policy->deny, destination->host, port), port),
		              find_name(&policy->allow, destination->host, port), policy->learning);
	const struct rule *denial = denial_of_address(policy, &destination->address, port);
	const struct rule *permit = find_number(&policy->allow, &destination->address, port);
	if (destination->kind == HOST_LOCALHOST)
		return decide(denial, permit, policy->learning);
	enum address_class class = is_own ? CLASS_RESTRICTED : classify(&destination->address);
	if (!permit && class == CLASS_PUBLIC)
		permit = ruleset_find_kind(&policy->allow, RULE_ANY, port, false);
	return decide(denial, permit, policy->learning && class != CLASS_RESTRICTED);
}

struct ruling policy_judge_resolved(const struct policy *policy, const struct ruling *by_name,
                                    const struct endpoint *to, bool is_own)
{
	const struct rule *denial = denial_of_address(policy, &to->address, to->port);
	if (denial)
		return (struct ruling){ .reason = REASON_ADDRESS_DENIED, .rule = denial, .culprit = to->address };
	enum address_class class = is_own ? CLASS_RESTRICTED : classify(&to->address);
	bool by_star = by_name->rule && by_name->rule->kind == RULE_ANY;
	if (class == CLASS_PUBLIC || (class == CLASS_PRIVATE && !by_star) ||
	    find_number(&policy->allow, &to->address, to->port))
		return *by_name;
	if (class == CLASS_PRIVATE && policy->learning)
		return decide(NULL, NULL, true);
	return (struct ruling){ .reason = class == CLASS_PRIVATE ? REASON_PRIVATE : REASON_ADDRESS_CLASS,
		                .culprit = to->address };
}

static const struct rule *denial_of_everything(const struct policy *policy)
{
	return ruleset_find_kind(&policy->deny, RULE_ANY, 0, false); /* only a rule with no ports covers port 0 */
}

/*
 * The sockets of name services, which libc tries by itself and does well without. A program that needed none of them
 * must not be blamed, so a refusal is no denial.
 */
static const struct name_service {
	const char *path;
	bool needs_own_rule; /* it would resolve host names outside the jail, so a wide rule does not open it */
} name_services[] = {
	{ "/run/nscd/", true },       { "/run/systemd/resolve/", true }, { "/run/systemd/userdb/", true },
	{ "/var/lib/sss/pipes/nss" }, { "/run/nslcd/socket" },           { "/run/samba/winbindd/pipe" },
};

static const struct name_service *name_service_at(const char *path)
{
	if (strncmp(path, "/var/run/", strlen("/var/run/")) == 0)
		path += strlen("/var");
	for (size_t i = 0; i < COUNT(name_services); i++)
		if (strncmp(path, name_services[i].path, strlen(name_services[i].path)) == 0)
			return &name_services[i];
	return NULL;
}

struct ruling policy_judge_path(const struct policy *policy, const char *path)
{
	struct ruling ruling = decide(ruleset_find_path(&policy->deny, path) ?: denial_of_everything(policy),
	                              ruleset_find_path(&policy->allow, path), policy->learning);
	const struct name_service *service = name_service_at(path);
	bool is_spelled_out = ruling.rule && name_service_at(ruling.rule->key);
	if (service && (!ruling.allowed || (service->needs_own_rule && !is_spelled_out)))
		return (struct ruling){ .reason = REASON_LIBC };
	return ruling;
}

static const struct rule *denial_of_some_path(const struct policy *policy)
{
	/* Unix rules sort last. */
	const struct rule *last = policy->deny.count ? &policy->deny.entries[policy->deny.count - 1].rule : NULL;
	return last && rule_is_unix(last) ? last : denial_of_everything(policy);
}

struct ruling policy_judge_any_path(const struct policy *policy)
{
	return decide(denial_of_some_path(policy), ruleset_find_kind(&policy->allow, RULE_UNIX_ANY, 0, false), false);
}

struct ruling policy_judge_datagrams(const struct policy *policy)
{
	return decide(denial_of_some_path(policy) ?: ruleset_find_kind(&policy->deny, RULE_DATAGRAMS, 0, false),
	              ruleset_find_kind(&policy->allow, RULE_UNIX_ANY, 0, false)
	                      ?: ruleset_find_kind(&policy->allow, RULE_DATAGRAMS, 0, false),
	              false);
}

/* The lowest port from `port` upward on which an allow rule covers the name; above 65535 if there is none. */
static unsigned next_allowed_port(const struct policy *policy, const char *name, uint16_t port)
{
	const struct rule *rules[] = { ruleset_find_name(&policy->allow, name, port, true),
		                       ruleset_find_kind(&policy->allow, RULE_ANY, port, true) };
	unsigned next = policy->learning ? port : UINT16_MAX + 1;
	for (size_t i = 0; i < COUNT(rules); i++)
		if (rules[i] && rules[i]->low < next)
			next = rules[i]->low;
	return next > port ? next : port;
}

static bool allows_some_port(const struct policy *policy, const char *name)
{
	for (unsigned port = 1; port <= UINT16_MAX;) {
		port = next_allowed_port(policy, name, (uint16_t)port);
		if (port > UINT16_MAX)
			break;
		const struct rule *denial = find_name(&policy->deny, name, (uint16_t)port);
		if (!denial)
			return true;
		port = denial->high + 1U;
	}
	return false;
}

bool policy_may_resolve(const struct policy *policy, const char *name)
{
	if (allows_some_port(policy, name))
		return true;
	struct policy for_udp = policy_for_udp(policy);
	return policy_has_udp(policy) && allows_some_port(&for_udp, name);
}

bool policy_denies_name(const struct policy *policy, const char *name)
{
	struct policy open = { .deny = policy->deny, .learning = true };
	return !policy_may_resolve(&open, name);
}

bool policy_denies_name_quietly(const struct policy *policy, const char *name)
{
	return policy_denies_name(&(struct policy){ .deny = policy->quiet }, name);
}

bool policy_denies_datagrams_quietly(const struct policy *policy)
{
	return ruleset_find_kind(&policy->quiet, RULE_DATAGRAMS, 0, false) ||
	       ruleset_find_kind(&policy->quiet, RULE_UNIX_ANY, 0, false) ||
	       ruleset_find_kind(&policy->quiet, RULE_ANY, 0, false);
}

bool policy_is_quiet(const struct policy *policy, const struct ruling *ruling)
{
	return !ruling->allowed && ruling->rule && ruleset_has(&policy->quiet, ruling->rule);
}

bool policy_reaches_out(const struct policy *policy)
{
	for (size_t i = 0; i < policy->allow.count; i++)
		if (policy->allow.entries[i].rule.kind != RULE_LOCALHOST &&
		    policy->allow.entries[i].rule.kind != RULE_DATAGRAMS &&
		    !rule_is_unix(&policy->allow.entries[i].rule))
			return true;
	return policy->learning;
}
