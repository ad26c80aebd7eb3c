#include "nsbridge/live_rules.h"

#include "nsbridge/name_check.h"

#include <errno.h>

int live_rules_add(struct live_rules *live, enum change_verb verb, const char *rule, struct fault *fault)
{
	return policy_change_add(&live->change, verb, rule, fault);
}

int live_rules_commit(struct live_rules *live, struct fault *fault)
{
	const struct outbound *outbound = live->outbound;
	struct policy *policy = &live->settings->policy;
	flows_catch_up(live->flows);
	if (policy_change_check(&live->change, policy, fault) < 0 ||
	    policy_change_apply(&live->change, policy, fault) < 0)
		return -EINVAL;
	bool takes = live->change.verb != CHANGE_ALLOW;
	if (takes || ruleset_next_for_requests(&live->change.rules, NULL)) { /* which narrows, even if it allows */
		clients_review(live->clients, takes ? &live->change.rules : NULL);
		permits_review(outbound->permits, policy, &outbound->facts);
		name_checks_review(outbound->name_checks);
	}
	if (outbound->asking)
		asking_on_new_rules(outbound->asking);
	publisher_review(live->publisher);
	flows_forget_refused(live->flows);
	struct message ports = { MSG_UDP_PORTS };
	policy_add_udp_ports(&policy->allow, &ports.udp_ports);
	if (ports.udp_ports.count)
		channel_send(live->gate, &ports, NULL);
	policy_change_free(&live->change);
	return 0;
}

int live_rules_publish(struct live_rules *live, const char *text, int *listener, struct fault *fault)
{
	struct publication item;
	if (publication_parse(bytes_of(text), &item, fault) < 0 ||
	    publications_add(&live->settings->publications, bytes_of(text), fault) < 0)
		return -EINVAL;
	int result = item.last_port ? 0 : publisher_adopt(live->publisher, item.jail_port, listener);
	publisher_review(live->publisher);
	return result < 0 ? fault_set(fault, -result, NULL, "cannot publish %s", text) : 0;
}

uint32_t live_rules_list_connections(const struct live_rules *live, uint32_t id)
{
	uint32_t count = 0;
	const struct permit *permit;
	LIST_FOREACH(permit, &live->outbound->permits->all, link) {
		struct event event = { .route = permit->route,
			               .caller = permit->caller,
			               .subject = permit->to.host,
			               .port = permit->to.port };
		if (!permit->is_copy && count++ < CONNECTIONS_LISTED_MAX)
			channel_send(live->outbound->events->launcher,
			             &(struct message){ MSG_CONNECTION, .connection = { id, event } }, NULL);
	}
	return count;
}
