#include "policy/explain.h"

#include "policy/files/change.h"
#include "policy/request.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
	PATH_SHOWN_MAX = 512, /* of a request. A wildcard stands for the rest */
};

static const char *rule_for(const struct event *event, const char *host, char out[RULE_TEXT_MAX])
{
	rule_for_host(host, event->port, stpcpy(out, event->route == ROUTE_UDP ? "udp:" : ""));
	return out;
}

/* The rule for one path, less its query. What a rule would read as a wildcard, or cannot hold, becomes %XX. */
static const char *request_rule_for(const struct event *event, const char *methods, struct bytes target,
                                    char out[RULE_TEXT_MAX])
{
	struct bytes path = target,
	             site = bytes_of(rule_for_host(event->subject, event->port, (char[DESTINATION_TEXT_MAX]){ "" }));
	bytes_until(&target, '?', &path);
	bytes_drop_suffix(&site, ":443");
	char *end = out + sprintf(out, "%s %.*s", methods, BYTES_ARGS(site));
	for (size_t i = 0; i < path.len && i < PATH_SHOWN_MAX && path.at[0] == '/'; i++)
		end += sprintf(end, isgraph(path.at[i]) && !strchr("*#\\[]{}", path.at[i]) ? "%c" : "%%%02X",
		               path.at[i]);
	stpcpy(end, path.len > PATH_SHOWN_MAX ? "**" : "");
	return out;
}

/* A push takes two requests, so the advice is for both. */
static const char *cure_for_request(const struct event *event, char out[RULE_TEXT_MAX])
{
	struct bytes target = bytes_of(event->target);
	if (!request_starts_push(target))
		return request_rule_for(event, methods_parse(bytes_of(event->method)) ? event->method : "*", target,
		                        out);
	bytes_drop_suffix(&target, "info/refs?service=git-receive-pack");
	size_t length = strlen(request_rule_for(event, "GET,POST", target, out));
	stpcpy(out + length, target.len > PATH_SHOWN_MAX ? "" : "**");
	return out;
}

const char *explain_subject(const struct event *event, char out[RULE_TEXT_MAX])
{
	if (event->method[0])
		return request_rule_for(event, event->method, bytes_of(event->target), out);
	if (event->port)
		return rule_for(event, event->subject, out);
	if (event->route == ROUTE_WRITE)
		snprintf(out, RULE_TEXT_MAX, "writing %s", event->subject);
	else
		snprintf(out, RULE_TEXT_MAX, "%s%s", event->subject[0] ? "unix:" : "unixgram:*", event->subject);
	return out;
}

void explain_put_advice(char *out, size_t size, const char *start, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/@+=%,[]";
	bool quoted = word[strspn(word, plain)] != '\0';
	size_t used = (size_t)snprintf(out, size, "%s %s", start, quoted ? "'" : "");
	for (; *word && used + sizeof("'\\'''") < size; word++)
		used += (size_t)snprintf(out + used, size - used, *word == '\'' ? "'\\%c'" : "%c", *word);
	snprintf(out + used, size - used, "%s", quoted ? "'" : "");
}

static void put_allow(char *out, size_t size, const char *rule, bool is_host, const struct policy *policy)
{
	char start[256];
	snprintf(start, sizeof(start), "to allow it: --allow%s", is_host && strchr(rule, ' ') ? "-request" : "");
	if (policy->jail_name && !policy->denials_kill && strcmp(rule, "unixgram:*") != 0)
		snprintf(start, sizeof(start), "to allow it from outside the jail: jaild allow %s", policy->jail_name);
	if (policy->is_managed && is_host)
		snprintf(out, size,
		         "to allow it: add %s to allowedDomains in each file that sets allowManagedDomainsOnly", rule);
	else
		explain_put_advice(out, size, start, rule);
}

static void put_allow_write(char *out, size_t size, const char *path, const struct policy *policy)
{
	char rule[FILE_CHANGE_TEXT_MAX];
	snprintf(rule, sizeof(rule), "write:%s", path);
	if (!policy->jail_name || policy->denials_kill)
		explain_put_advice(out, size, "to allow it: --allow-write", path);
	else if (file_change_can_reach(path))
		put_allow(out, size, rule, false, policy);
	else
		explain_put_advice(out, size, "to allow it, start the jail anew with --allow-write", path);
}

static const char *explain_write(const struct event *event, const struct policy *policy, char out[ADVICE_MAX])
{
	int used = 0;
	if (event->reason == REASON_RULE)
		used = snprintf(out, ADVICE_MAX, "the deny rule %s covers it", event->rule);
	else if (event->reason == REASON_HIDDEN && event->to_allow[0])
		used = snprintf(out, ADVICE_MAX, "it is hidden, as it holds keys or tokens%s; ",
		                strstr(event->rule, "/.ssh") || strstr(event->rule, "gnupg")
		                        ? " (git can sign through ssh-agent instead: see jaild-files(7))"
		                        : "");
	else if (event->reason == REASON_HIDDEN)
		used = snprintf(out, ADVICE_MAX, "the rule deny-read %s hides it", event->rule);
	else if (event->reason == REASON_HOLDS_DENIED)
		used = snprintf(out, ADVICE_MAX, "that would also change %s, which may not be written", event->rule);
	else if (event->reason == REASON_GIT_LINK)
		used = snprintf(out, ADVICE_MAX, "git would follow a link there when it runs outside the jail");
	else if (event->reason == REASON_GIT_CHANGE)
		used = snprintf(out, ADVICE_MAX, "with %s, git may run a program or go elsewhere outside the jail; ",
		                event->rule);
	else if (event->reason == REASON_PROTECTED)
		used = snprintf(out, ADVICE_MAX, "it is protected, as it decides what runs outside the jail%s",
		                event->to_allow[0] ? "; " : "");
	else if (!event->to_allow[0])
		used = snprintf(out, ADVICE_MAX, "no rule allows it");
	if (event->to_allow[0])
		put_allow_write(out + used, ADVICE_MAX - (size_t)used, event->to_allow, policy);
	return out;
}

const char *explain_how_to_allow(const char *rule, const struct policy *policy, char out[ADVICE_MAX])
{
	put_allow(out, ADVICE_MAX, rule, true, policy);
	return out;
}

static const char *why_nameless(enum reason reason)
{
	if (reason == REASON_NO_TLS_NAME)
		return "its TLS hello names no host";
	if (reason == REASON_PLAIN_HTTP2)
		return "it speaks HTTP/2 without TLS, in which jaild reads no host";
	return "its TLS hello or HTTP request is malformed, ambiguous, too large or too slow";
}

const char *explain_denial(const struct event *event, const struct policy *policy, char out[ADVICE_MAX])
{
	if (event->route == ROUTE_WRITE)
		return explain_write(event, policy, out);
	char address[ADDRESS_TEXT_MAX], buffer[RULE_TEXT_MAX];
	const char *rule = explain_subject(event, buffer);
	address_format(&event->culprit, address);
	int used = 0;
	switch (event->reason) {
	case REASON_RULE:
		snprintf(out, ADVICE_MAX, "the deny rule %s covers it", event->rule);
		return out;
	case REASON_ADDRESS_DENIED:
		snprintf(out, ADVICE_MAX, "it resolves to %s, which the deny rule %s covers", address, event->rule);
		return out;
	case REASON_ADDRESS_CLASS:
		used = snprintf(out, ADVICE_MAX, "it resolves to %s, which needs a rule of its own; ", address);
		struct destination by_number =
		        destination_of_endpoint(&(struct endpoint){ event->culprit, event->port });
		rule = rule_for(event, by_number.host, buffer);
		break;
	case REASON_PRIVATE:
		used = snprintf(out, ADVICE_MAX, "it resolves to %s, which is private and so not under *; ", address);
		break;
	case REASON_FOREIGN_PATH:
		used = snprintf(out, ADVICE_MAX, "it is a socket of the host's, mounted or moved to that path; ");
		rule = "unix:*";
		break;
	case REASON_OTHER_NAME:
		used = snprintf(out, ADVICE_MAX, "it is the TLS name or Host on a connection to another host; ");
		break;
	case REASON_AMBIGUOUS_REQUEST:
		return "its path has a dot segment, a backslash or a control character, is too long, or is overridden "
		       "by a field, so request rules cannot judge it";
	case REASON_NOT_HTTP:
		return "request rules apply there, and it speaks neither TLS nor HTTP";
	case REASON_OTHER_SERVER:
		return "it is the TLS name or Host on a connection to another host, and one of the two has request "
		       "rules or a secret";
	case REASON_NO_TLS_NAME:
	case REASON_PLAIN_HTTP2:
	case REASON_UNREADABLE_NAME:
		if (address_is_unspecified(&event->culprit)) {
			snprintf(out, ADVICE_MAX,
			         "%s; to allow it, start the jail with --no-check-tls-name and no requireHostMatch",
			         why_nameless(event->reason));
			return out;
		}
		used = snprintf(out, ADVICE_MAX, "%s, so %s needs a rule for the address; ",
		                why_nameless(event->reason),
		                event->reason == REASON_UNREADABLE_NAME ? "it" : "--check-tls-name");
		break;
	default:
		if (event->method[0] && request_starts_push(bytes_of(event->target)))
			used = snprintf(out, ADVICE_MAX, "it starts a git push; ");
		rule = event->method[0] ? cure_for_request(event, buffer) : rule;
		break;
	}
	put_allow(out + used, ADVICE_MAX - (size_t)used, rule, event->port, policy);
	return out;
}
