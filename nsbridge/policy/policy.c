#include "nsbridge/policy/policy.h"

#include "nsbridge/policy/classify.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

void policy_real_path(const char *path, char out[PATH_MAX])
{
	char known[PATH_MAX], real[PATH_MAX] = "";
	snprintf(known, sizeof(known), "%s", path);
	for (char *slash; !realpath(known, real) && (slash = strrchr(known, '/')); real[0] = '\0')
		*slash = '\0';
	size_t used = (size_t)snprintf(out, PATH_MAX, "%s", known[0] && strcmp(real, "/") != 0 ? real : "");
	struct bytes rest = bytes_of(path + strlen(known));
	for (struct bytes part; used < PATH_MAX && bytes_word(&rest, "/", &part);) {
		if (bytes_is(part, "..") && used) {
			used = (size_t)(strrchr(out, '/') - out);
			out[used] = '\0';
		} else if (!bytes_is(part, ".") && !bytes_is(part, "..")) {
			used += (size_t)snprintf(out + used, PATH_MAX - used, "/%.*s", BYTES_ARGS(part));
		}
	}
	struct stat status;
	bool is_folder = !used || path[strlen(path) - 1] == '/' || (stat(out, &status) == 0 && S_ISDIR(status.st_mode));
	if (is_folder && used < PATH_MAX)
		snprintf(out + used, PATH_MAX - used, "/");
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
	ruleset_seal(&policy->allow);
	ruleset_seal(&policy->deny);
}

void policy_free(struct policy *policy)
{
	ruleset_free(&policy->allow);
	ruleset_free(&policy->deny);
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

/* A deny rule is read widely: `localhost` is all of the loopback, and an IPv4 rule sees through IPv6 wrappings. */
static const struct rule *denial_of_address(const struct policy *policy, const struct address *address, uint16_t port)
{
	struct address inner;
	const struct rule *rule = find_number(&policy->deny, address, port);
	if (!rule && address_is_loopback(address))
		rule = ruleset_find_kind(&policy->deny, RULE_LOCALHOST, port, false);
	if (!rule && classify_embedded_v4(address, &inner))
		rule = find_number(&policy->deny, &inner, port);
	return rule ?: ruleset_find_kind(&policy->deny, RULE_ANY, port, false);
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
		return decide(find_name(&policy->deny, destination->host, port),
		              find_name(&policy->allow, destination->host, port), policy->learning);
	const struct rule *denial = denial_of_address(policy, &destination->address, port);
	const struct rule *permit = find_number(&policy->allow, &destination->address, port);
	if (destination->kind == HOST_LOCALHOST)
		return decide(denial, permit, policy->learning);
	enum address_class class = is_own ? CLASS_REFUSED : classify(&destination->address);
	if (!permit && class == CLASS_PUBLIC)
		permit = ruleset_find_kind(&policy->allow, RULE_ANY, port, false);
	return decide(denial, permit, policy->learning && class != CLASS_REFUSED);
}

struct ruling policy_judge_resolved(const struct policy *policy, const struct ruling *by_name,
                                    const struct endpoint *to, bool is_own)
{
	const struct rule *denial = denial_of_address(policy, &to->address, to->port);
	if (denial)
		return (struct ruling){ .reason = REASON_ADDRESS_DENIED, .rule = denial, .culprit = to->address };
	enum address_class class = is_own ? CLASS_REFUSED : classify(&to->address);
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

/* libc tries these by itself and does well without them. A program that needed none of them must not be blamed. */
static bool is_tried_by_libc(const char *path)
{
	static const char *const folders[] = { "/run/nscd/", "/run/systemd/resolve/", "/run/systemd/userdb/" };
	if (strncmp(path, "/var/run/", strlen("/var/run/")) == 0)
		path += strlen("/var");
	for (size_t i = 0; i < COUNT(folders); i++)
		if (strncmp(path, folders[i], strlen(folders[i])) == 0)
			return true;
	return false;
}

struct ruling policy_judge_path(const struct policy *policy, const char *path)
{
	struct ruling ruling = decide(ruleset_find_path(&policy->deny, path) ?: denial_of_everything(policy),
	                              ruleset_find_path(&policy->allow, path), policy->learning);
	/* Through them names would be resolved outside, so it takes a rule that spells them out. */
	if (is_tried_by_libc(path) && !(ruling.allowed && ruling.rule && is_tried_by_libc(ruling.rule->key)))
		return (struct ruling){ .reason = REASON_LIBC };
	return ruling;
}

struct ruling policy_judge_any_path(const struct policy *policy)
{
	/* Unix rules sort last. */
	const struct rule *last = policy->deny.count ? &policy->deny.entries[policy->deny.count - 1].rule : NULL;
	return decide(last && rule_is_unix(last) ? last : denial_of_everything(policy),
	              ruleset_find_kind(&policy->allow, RULE_UNIX_ANY, 0, false), false);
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

bool policy_may_resolve(const struct policy *policy, const char *name)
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

bool policy_reaches_out(const struct policy *policy)
{
	for (size_t i = 0; i < policy->allow.count; i++)
		if (policy->allow.entries[i].rule.kind != RULE_LOCALHOST &&
		    !rule_is_unix(&policy->allow.entries[i].rule))
			return true;
	return policy->learning;
}
