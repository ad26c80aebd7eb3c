#include "nsbridge/policy/explain.h"

#include <stdio.h>
#include <string.h>

struct message explain_event(const struct ruling *ruling, const char *subject, uint16_t port)
{
	return (struct message){
		.type = MSG_EVENT,
		.reason = ruling->reason,
		.to = { ruling->culprit, port },
		.text = subject,
		.detail = ruling->rule ? ruling->rule->text : "",
	};
}

const char *explain_subject(const struct message *event, char out[RULE_TEXT_MAX])
{
	if (event->to.port)
		return host_port_format(event->text, event->to.port, out);
	snprintf(out, RULE_TEXT_MAX, "unix:%s", event->text);
	return out;
}

/* The advice gets pasted into shells, and the jail chooses the names of sockets. */
static void put_flag(char *out, size_t size, const char *rule)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/@+=%,[]";
	bool quoted = rule[strspn(rule, plain)] != '\0';
	size_t used = (size_t)snprintf(out, size, "to allow it: --allow %s", quoted ? "'" : "");
	for (; *rule && used + sizeof("'\\'''") < size; rule++)
		used += (size_t)snprintf(out + used, size - used, *rule == '\'' ? "'\\%c'" : "%c", *rule);
	snprintf(out + used, size - used, "%s", quoted ? "'" : "");
}

const char *explain_denial(const struct message *event, char out[ADVICE_MAX])
{
	char address[ADDRESS_TEXT_MAX], buffer[RULE_TEXT_MAX];
	const char *rule = explain_subject(event, buffer);
	address_format(&event->to.address, address);
	int used = 0;
	switch (event->reason) {
	case REASON_RULE:
		snprintf(out, ADVICE_MAX, "the deny rule %s covers it", event->detail);
		return out;
	case REASON_ADDRESS_DENIED:
		snprintf(out, ADVICE_MAX, "it resolves to %s, which the deny rule %s covers", address, event->detail);
		return out;
	case REASON_ADDRESS_CLASS:
		used = snprintf(out, ADVICE_MAX, "it resolves to %s, which needs a rule of its own; ", address);
		struct destination by_number = destination_of_endpoint(&event->to);
		rule = host_port_format(by_number.host, by_number.port, buffer);
		break;
	case REASON_PRIVATE:
		used = snprintf(out, ADVICE_MAX, "it resolves to %s, which is private and so not under *; ", address);
		break;
	case REASON_FOREIGN_PATH:
		used = snprintf(out, ADVICE_MAX, "it is a socket of the host's, mounted or moved to that path; ");
		rule = "unix:*";
		break;
	default:
		break;
	}
	put_flag(out + used, ADVICE_MAX - (size_t)used, rule);
	return out;
}
