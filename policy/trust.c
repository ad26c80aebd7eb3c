#include "policy/trust.h"

#include "common/text.h"
#include "policy/classify.h"
#include "policy/request.h"

#include <ifaddrs.h>
#include <string.h>

json_t *trust_entry(json_t *object, const char *file, const char *request)
{
	return json_object_get(json_object_get(object, file), request);
}

bool trust_set_entry(json_t *object, const char *file, const char *request, bool value)
{
	if (!json_object_get(object, file))
		json_object_set_new(object, file, json_object());
	return json_object_set_new(json_object_get(object, file), request, json_boolean(value)) == 0;
}

static char *escaped_copy(const char *text)
{
	size_t size = (strlen(text) + 1) * sizeof("\\xNN");
	char *copy = malloc(size);
	return copy ? (char *)text_escape(text, copy, size) : NULL;
}

bool trust_has_yes(const struct trust *trust, const char *file, const char *request)
{
	AUTO_FREE char *safe_file = escaped_copy(file), *safe_request = escaped_copy(request);
	return safe_file && safe_request && json_is_true(trust_entry(trust->answers, safe_file, safe_request));
}

bool trust_add_yes(json_t *answers, const char *file, const char *request)
{
	AUTO_FREE char *safe_file = escaped_copy(file), *safe_request = escaped_copy(request);
	return safe_file && safe_request && trust_set_entry(answers, safe_file, safe_request, true);
}

bool trust_ask(struct trust *trust, const char *file, const char *request, bool acts_outside)
{
	AUTO_FREE char *safe_file = escaped_copy(file), *safe_request = escaped_copy(request);
	trust->requests = trust->requests ?: json_object();
	bool is_noted = safe_file && safe_request &&
	                (trust_entry(trust->requests, safe_file, safe_request) ||
	                 (++trust->request_count <= REQUESTS_MAX &&
	                  trust_set_entry(trust->requests, safe_file, safe_request, acts_outside)));
	trust->has_lost_requests |= !is_noted;
	return is_noted && json_is_true(trust_entry(trust->answers, safe_file, safe_request));
}

/* A country's registry sells names under labels such as co.uk, which are thus nobody's own domain. */
static bool is_registered_domain(const char *name)
{
	static const char *const shared_labels[] = { "ac",  "ad",   "biz", "co",   "com", "edu", "firm", "gen",
		                                     "go",  "gob",  "gov", "govt", "gr",  "gv",  "id",   "in",
		                                     "ind", "info", "ltd", "me",   "mil", "my",  "ne",   "net",
		                                     "nom", "or",   "org", "plc",  "pp",  "sch", "web" };
	struct bytes rest = bytes_of(name), first;
	if (!bytes_until(&rest, '.', &first))
		return false;
	for (size_t i = 0; rest.len == strlen("uk") && i < COUNT(shared_labels); i++)
		if (bytes_is_any_case(first, shared_labels[i]))
			return false;
	return true;
}

/* True also if that cannot be told. */
static bool may_be_this_machine(const struct address *address)
{
	struct ifaddrs *all;
	if (address_is_loopback(address) || getifaddrs(&all) < 0)
		return true;
	bool is_own = false;
	for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
		const union socket_address *raw = (const union socket_address *)each->ifa_addr;
		struct endpoint own;
		is_own |= raw && (raw->any.sa_family == AF_INET || raw->any.sa_family == AF_INET6) &&
		          endpoint_from_socket_address(raw, sizeof(raw->v6), &own) &&
		          address_equal(&own.address, address);
	}
	freeifaddrs(all);
	return is_own;
}

static bool take_local_port(struct trust *trust, const struct rule *rule)
{
	struct port_list ports = trust->unasked_ports;
	if (!rule->low || rule->low != rule->high || !port_list_add(&ports, rule->low) ||
	    ports.count > UNASKED_PORTS_MAX)
		return false;
	trust->unasked_ports = ports;
	return true;
}

bool trust_allows_unasked(struct trust *trust, const struct rule *rule)
{
	if (rule->methods & ~methods_parse(bytes_of("FETCH,READ"))) /* it could lift the user's own limit on a host */
		return false;
	switch (rule->kind) {
	case RULE_NAME: /* which needs a second rule if it leads back to this machine */
		return true;
	case RULE_BELOW:
		return is_registered_domain(rule->key);
	case RULE_LOCALHOST:
		return take_local_port(trust, rule);
	case RULE_NETWORK:
		if (rule->bits != ADDRESS_BITS)
			return false;
		return may_be_this_machine(&rule->network) ? take_local_port(trust, rule)
		                                           : classify(&rule->network) != CLASS_RESTRICTED;
	default:
		return false;
	}
}
