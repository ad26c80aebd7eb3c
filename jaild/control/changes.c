#include "jaild/control/changes.h"

#include "common/fd.h"
#include "jaild/control/address.h"
#include "nsbridge/publish/host_ports.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void send_file_rule(const void *owner, const struct file_rule *rule)
{
	const struct changes *changes = owner;
	/* What is to be forgotten is known by its list and its text. */
	uint32_t fixed = rule->is_forgotten ? 0 : (uint32_t)rule->fixed;
	struct message message = { MSG_FILE_RULE,
		                   .file_rule = { rule->list, rule->origin, rule->layer, rule->only_protects,
		                                  rule->is_forgotten, fixed, rule->text } };
	channel_send(changes->gate, &message, NULL);
}

int changes_commit(const struct changes *changes, struct policy_change *change, struct warnings *warnings,
                   struct fault *fault)
{
	struct policy *policy = &changes->settings->policy;
	if (!change->rules.count && !change->files.count)
		return fault_set(fault, 0, NULL, "the change has no rule");
	if (policy_change_check(change, policy, fault) < 0 ||
	    file_change_check(&change->files, change->verb, changes->files, policy->jail_name, fault) < 0)
		return -EINVAL;
	if (ruleset_next_for_requests(&change->rules, NULL) && !changes->roots->added) {
		if (roots_make(changes->roots, NULL, fault) < 0)
			return -EIO;
		roots_send(changes->roots, changes->bridge);
		warnings_add(
		        warnings,
		        "the jail had no certificate authority yet, so only commands that start from now on trust it");
	}
	bool had_datagrams = policy_judge_datagrams(policy).allowed;
	if (policy_change_apply(change, policy, fault) < 0) {
		channel_hang_up(changes->bridge); /* the two copies differ now, so the jail must end */
		return -ENOMEM;
	}
	for (size_t i = 0; i < change->rules.count; i++) {
		struct message rule = { MSG_CHANGE, .change = { change->verb, change->rules.entries[i].rule.text } };
		channel_send(changes->bridge, &rule, NULL);
	}
	if (change->rules.count)
		channel_send(changes->bridge, &(struct message){ MSG_COMMIT }, NULL);
	file_change_apply(&change->files, change->verb, changes->files,
	                  &(struct file_change_hearer){ send_file_rule, changes, warnings });
	policy_change_warn(change, policy, warnings);
	if (had_datagrams != policy_judge_datagrams(policy).allowed)
		warnings_add(warnings,
		             "whether unix datagram sockets can be made was fixed at the start, and stays as it was");
	return 0;
}

/* A denial of unixgram:* is passed over, since the filter that allows such sockets is fixed at the start. */
int changes_deny_destinations(const struct changes *changes, const struct ruleset *wanted, struct fault *fault)
{
	struct policy_change change = { CHANGE_DENY };
	struct warnings warnings = { 0 };
	int result = 0;
	for (size_t i = 0; result == 0 && i < wanted->count; i++) {
		const struct rule *rule = &wanted->entries[i].rule;
		if (rule->kind != RULE_DATAGRAMS && !ruleset_has(&changes->settings->policy.deny, rule))
			result = policy_change_add(&change, CHANGE_DENY, rule->text, fault);
	}
	if (result == 0 && change.rules.count)
		result = changes_commit(changes, &change, &warnings, fault);
	policy_change_free(&change);
	warnings_free(&warnings);
	return result;
}

static bool has_file_rule(const struct file_rules *rules, const struct file_rule *like)
{
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &rules->all, link)
		if (rule->list == like->list && rule->layer == like->layer && rule->fixed == like->fixed &&
		    rule->only_protects == like->only_protects && strcmp(rule->text, like->text) == 0)
			return true;
	return false;
}

static int deny_file(const struct changes *changes, const struct file_rule *like, struct fault *fault)
{
	if (changes->files->count >= FILE_RULES_MAX)
		return fault_set(fault, 0, NULL, "more than %d file rules", FILE_RULES_MAX);
	struct file_rule *rule = file_rule_rebuild(like, like->text);
	if (!rule)
		return fault_no_memory(fault);
	file_rules_append(changes->files, rule);
	send_file_rule(changes, rule);
	return 0;
}

int changes_deny_files(const struct changes *changes, const struct file_rules *wanted, struct fault *fault)
{
	const struct file_rule *rule;
	int result = 0;
	STAILQ_FOREACH(rule, &wanted->all, link)
		if (!file_list_allows(rule->list) && !has_file_rule(changes->files, rule))
			result = result ?: deny_file(changes, rule, fault);
	for (size_t i = 0; i < wanted->hidden_variable_count; i++)
		if (!file_rules_is_hidden(changes->files, wanted->hidden_variables[i]))
			result = result ?: file_rules_hide_variable(changes->files, wanted->hidden_variables[i], fault);
	return result;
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
