/* jaild check: the merged rules, or the verdict on each destination, with nothing sent anywhere. */
#include "common/exit_status.h"
#include "common/text.h"
#include "jaild/cli/check_files.h"
#include "jaild/cli/commands.h"
#include "jaild/cli/operand.h"
#include "jaild/report/say.h"
#include "nsbridge/host.h"
#include "policy/describe.h"
#include "policy/explain.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *escaped(const char *text, char out[ADVICE_MAX])
{
	return text_escape(text, out, ADVICE_MAX);
}

static void print_rules(const char *verb, const struct ruleset *set, const struct ruleset *quiet)
{
	char safe[ADVICE_MAX];
	for (size_t i = 0; i < set->count; i++)
		printf("%s%s %s\n", verb, ruleset_has(quiet, &set->entries[i].rule) ? "-quietly" : "",
		       escaped(set->entries[i].rule.text, safe));
}

static void print_secrets(const struct secrets *secrets)
{
	json_auto_t *list = describe_secrets(secrets);
	for (size_t i = 0; i < json_array_size(list); i++)
		say_result("secret %s", json_string_value(json_array_get(list, i)));
}

static void find_path(const char *given, char out[PATH_MAX])
{
	char folder[PATH_MAX] = "", whole[2 * PATH_MAX];
	if (given[0] != '/' && !getcwd(folder, sizeof(folder)))
		folder[0] = '\0';
	snprintf(whole, sizeof(whole), "%s/%s", folder, given);
	policy_real_path(whole, out);
}

static bool print_verdict(const struct policy *policy, const struct verdict_facts *facts, const struct operand *operand)
{
	char path[PATH_MAX] = "", subject[RULE_TEXT_MAX], advice[ADVICE_MAX], safe[ADVICE_MAX];
	if (operand->path && operand->path[0])
		find_path(operand->path, path);
	struct verdict_request request = { .path = operand->path ? path : NULL,
		                           .to = operand->to,
		                           .is_udp = operand->is_udp };
	struct verdict verdict;
	verdict_reach(policy, &request, facts, &verdict);
	struct event event = verdict_event(&verdict, &request);
	bool is_allowed = verdict.action == VERDICT_ALLOW;
	if (is_allowed && operand->target) {
		struct request_site site = verdict_site(&verdict, &request, facts);
		is_allowed = operand_judge_request(policy, &site, operand, &event);
	}
	printf("%s %s", is_allowed ? "allow" : "deny", escaped(explain_subject(&event, subject), safe));
	if (is_allowed)
		printf(" (by the rule %s%s)\n", escaped(event.rule, safe),
		       verdict.has_request_rules && !operand->target ? ", but each request is judged" : "");
	else
		printf(" (%s%s)\n", escaped(explain_denial(&event, policy, advice), safe),
		       event.is_quiet ? ", quietly" : "");
	return is_allowed;
}

/* Datagram sockets, UDP and requests can be asked about, but not probed. */
static int parse(const char *text, struct operand *out, struct fault *fault)
{
	*out = (struct operand){ .path = "" };
	struct bytes rest = bytes_of(text);
	if (bytes_is_any_case(rest, "unixgram:*") || operand_parse_request(rest, out))
		return 0;
	struct bytes path = rest;
	if ((bytes_drop_prefix_any_case(&path, "read:") || bytes_drop_prefix_any_case(&path, "write:")) &&
	    !destination_parse(rest, 0, &out->to))
		return fault_set(fault, 0, "./ before a relative path, as in write:./build",
		                 "the path in '%s' must start with /, . or ~", text);
	bool is_udp = bytes_drop_prefix_any_case(&rest, "udp:") && destination_parse(rest, 0, &out->to);
	if (!is_udp)
		return operand_parse(text, out, fault);
	*out = (struct operand){ .to = out->to, .is_udp = true };
	return 0;
}

int check_main(struct options *options)
{
	const struct policy *policy = &options->settings.policy;
	struct fault fault;
	struct operand operand;
	if (!options->operand_count) {
		print_rules("allow", &policy->allow, &(struct ruleset){ 0 });
		print_rules("deny", &policy->deny, &policy->quiet);
		print_secrets(&options->settings.secrets);
		check_files_print_rules(&options->files);
		return EXIT_SUCCESS;
	}
	for (int i = 0; i < options->operand_count; i++)
		if (!check_files_is_operand(options->operands[i]) && parse(options->operands[i], &operand, &fault) < 0)
			return say_fault(&fault);
	struct host host = { 0 };
	int status = host_open(&host, &fault) < 0 ? say_fault(&fault) : EXIT_SUCCESS;
	struct verdict_facts facts = host_facts(&host);
	facts.upstream = &options->settings.upstream;
	for (int i = 0; status != STATUS_FAILED && i < options->operand_count; i++) {
		if (check_files_is_operand(options->operands[i]))
			status = check_files_print_verdict(&options->files, options->operands[i]) ?: status;
		else if (parse(options->operands[i], &operand, &fault) == 0 && !print_verdict(policy, &facts, &operand))
			status = STATUS_DENIED;
	}
	host_close(&host);
	return status;
}
