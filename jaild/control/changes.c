#include "jaild/control/changes.h"

#include "common/fd.h"
#include "jaild/control/address.h"
#include "nsbridge/publish/host_ports.h"

#include <errno.h>
#include <stdio.h>

int changes_commit(const struct changes *changes, struct policy_change *change, struct warnings *warnings,
                   struct fault *fault)
{
	struct policy *policy = &changes->settings->policy;
	if (!change->rules.count)
		return fault_set(fault, 0, NULL, "the change has no rule");
	if (policy_change_check(change, policy, fault) < 0)
		return -EINVAL;
	bool had_datagrams = policy_judge_datagrams(policy).allowed;
	if (policy_change_apply(change, policy, fault) < 0) {
		channel_hang_up(changes->bridge); /* the two copies differ now, so the jail must end */
		return -ENOMEM;
	}
	for (size_t i = 0; i < change->rules.count; i++) {
		struct message rule = { MSG_CHANGE, .change = { change->verb, change->rules.entries[i].rule.text } };
		channel_send(changes->bridge, &rule, NULL);
	}
	channel_send(changes->bridge, &(struct message){ MSG_COMMIT }, NULL);
	policy_change_warn(change, policy, warnings);
	if (had_datagrams != policy_judge_datagrams(policy).allowed)
		warnings_add(warnings,
		             "whether unix datagram sockets can be made was fixed at the start, and stays as it was");
	return 0;
}

int changes_publish(const struct changes *changes, const char *text, struct fault *fault)
{
	struct publications *list = &changes->settings->publications;
	struct publication item;
	if (publication_parse(bytes_of(text), &item, fault) < 0)
		return -EINVAL;
	if (publications_have(list, &item))
		return 0;
	char command[sizeof("jaild publish ") + JAIL_NAME_MAX];
	snprintf(command, sizeof(command), "jaild publish %s", changes->settings->policy.jail_name);
	AUTO_CLOSE int first = -1, second = -1;
	if (host_ports_reserve(&item, command, &first, &second, fault) < 0 ||
	    publications_add(list, bytes_of(text), fault) < 0)
		return -EINVAL;
	struct message message = { MSG_PUBLISH, .publish = { text } };
	channel_send(changes->bridge, &message, &first);
	if (second >= 0)
		channel_send(changes->bridge, &message, &second);
	return 0;
}
