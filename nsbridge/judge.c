#include "nsbridge/judge.h"

#include "common/fd.h"
#include "nsbridge/policy/classify.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <string.h>

int judge_open(struct judge *out, const struct policy *policy, struct fault *fault)
{
	out->policy = policy;
	out->routes = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_ROUTE);
	if (out->routes < 0)
		return fault_set(fault, errno, NULL, "cannot ask the kernel for this machine's addresses");
	return hosts_load(&out->hosts, "/etc/hosts", fault);
}

void judge_close(struct judge *judge)
{
	fd_close(&judge->routes);
	hosts_free(&judge->hosts);
}

/* Asked each time, since addresses come and go, as when a container network is made. In doubt it is the host's. */
static bool is_own(const struct judge *judge, const struct address *given)
{
	struct address address = *given;
	classify_embedded_v4(given, &address);
	size_t size = address_raw_size(&address);
	struct {
		struct nlmsghdr header;
		struct rtmsg body;
		struct rtattr attribute;
		uint8_t raw[sizeof(address.bytes)];
	} reply, request = {
		.header = { .nlmsg_len = (uint32_t)(sizeof(request) - sizeof(request.raw) + size),
		            .nlmsg_type = RTM_GETROUTE,
		            .nlmsg_flags = NLM_F_REQUEST },
		.body = { .rtm_family = (uint8_t)address_family(&address), .rtm_dst_len = (uint8_t)(8 * size) },
		.attribute = { .rta_len = (uint16_t)RTA_LENGTH(size), .rta_type = RTA_DST },
	};
	memcpy(request.raw, address_raw(&address), size);
	if (send(judge->routes, &request, request.header.nlmsg_len, 0) < 0 ||
	    recv(judge->routes, &reply, sizeof(reply), MSG_DONTWAIT) < 0)
		return true;
	return reply.header.nlmsg_type == RTM_NEWROUTE &&
	       (reply.body.rtm_type == RTN_LOCAL || reply.body.rtm_type == RTN_ANYCAST);
}

struct ruling judge_addresses(const struct judge *judge, const struct ruling *by_name, uint16_t port,
                              struct address_list *addresses, bool chained)
{
	struct ruling permit = *by_name, denial = *by_name;
	size_t kept = 0;
	for (size_t i = 0; i < addresses->count; i++) {
		struct endpoint to = { addresses->items[i], port };
		struct ruling ruling = policy_judge_resolved(judge->policy, by_name, &to, is_own(judge, &to.address));
		if (ruling.allowed)
			addresses->items[kept++] = to.address;
		if (ruling.allowed && ruling.reason == REASON_LEARNED)
			permit = ruling;
		if (!ruling.allowed && denial.allowed)
			denial = ruling;
	}
	addresses->count = kept;
	return denial.allowed || (kept && !chained) ? permit : denial;
}

static bool is_refused(const struct judge *judge, const struct address *address)
{
	return classify(address) == CLASS_REFUSED || is_own(judge, address);
}

static bool is_denied_by_rule(const struct ruling *ruling)
{
	return !ruling->allowed && ruling->rule;
}

/* A deny rule for any name of the address counts, since the gate cannot tell which the client meant. */
static int weight(const struct ruling *ruling)
{
	if (!ruling->rule)
		return 1;
	return !ruling->allowed ? 4 : ruling->rule->kind == RULE_ANY ? 2 : 3;
}

static bool find_name(const struct judge *judge, const struct destination *to, struct destination *name,
                      struct ruling *ruling)
{
	int best = 0;
	for (size_t i = 0; i < judge->hosts.count; i++) {
		const struct hosts_entry *entry = &judge->hosts.entries[i];
		struct destination candidate;
		if (!address_equal(&entry->address, &to->address) ||
		    !destination_of_host(entry->name, to->port, &candidate) || candidate.kind != HOST_NAME)
			continue;
		struct ruling verdict = policy_judge(judge->policy, &candidate, false);
		if (weight(&verdict) > best) {
			best = weight(&verdict);
			*name = candidate;
			*ruling = verdict;
		}
	}
	return best > 0;
}

static struct ruling judge_number(const struct judge *judge, struct destination *to, struct address_list *known)
{
	bool refused = is_refused(judge, &to->address);
	struct ruling by_number = policy_judge(judge->policy, to, refused), by_name;
	struct destination name;
	*known = (struct address_list){ 1, { to->address } };
	if (!find_name(judge, to, &name, &by_name))
		return by_number;
	/* Where allowing the name would not help, or the address has a rule, the denial or the log is about the
	 * address. */
	bool has_own_rule = by_number.rule && by_number.rule->kind != RULE_ANY;
	if (!by_name.rule && (refused || has_own_rule))
		return by_number;
	if (!is_denied_by_rule(&by_name) && by_number.allowed && has_own_rule && by_name.rule->kind == RULE_ANY)
		return by_number;
	*to = name;
	return by_name.allowed ? judge_addresses(judge, &by_name, to->port, known, false) : by_name;
}

static bool is_all_localhost(const struct address_list *addresses)
{
	for (size_t i = 0; i < addresses->count; i++)
		if (!address_is_localhost(&addresses->items[i]))
			return false;
	return true;
}

struct ruling judge_destination(const struct judge *judge, struct destination *to, struct address_list *known,
                                bool chained)
{
	if (to->kind == HOST_ADDRESS)
		return judge_number(judge, to, known);
	struct ruling ruling = policy_judge(judge->policy, to, false);
	if (to->kind == HOST_LOCALHOST || is_denied_by_rule(&ruling))
		return ruling;
	struct address_list listed = { 0 };
	if (hosts_find(&judge->hosts, to->host, &listed)) {
		*known = listed;
		if (is_all_localhost(known)) {
			*to = destination_of_endpoint(&(struct endpoint){ known->items[0], to->port });
			if (known->count > 1)
				to->address = (struct address){ 0 };
			return policy_judge(judge->policy, to, false);
		}
		/* As for the machine's own hostname: only a rule for the address can help. */
		if (!ruling.allowed && is_refused(judge, &known->items[0])) {
			*to = destination_of_endpoint(&(struct endpoint){ known->items[0], to->port });
			return to->kind == HOST_ADDRESS ? judge_number(judge, to, known)
			                                : policy_judge(judge->policy, to, false);
		}
	}
	return ruling.allowed ? judge_addresses(judge, &ruling, to->port, known, chained) : ruling;
}
