/* jaild check: the merged rules, or the verdict on each destination, with nothing sent anywhere. */
#include "common/text.h"
#include "jaild/commands.h"
#include "jaild/operand.h"
#include "jaild/say.h"
#include "jaild/status.h"
#include "nsbridge/judge.h"
#include "nsbridge/policy/explain.h"

#include <stdio.h>
#include <unistd.h>

static const char *escaped(const char *text, char out[ADVICE_MAX])
{
	return text_escape(text, out, ADVICE_MAX);
}

static void print_rules(const char *verb, const struct ruleset *set)
{
	char safe[ADVICE_MAX];
	for (size_t i = 0; i < set->count; i++)
		printf("%s %s\n", verb, escaped(set->entries[i].rule.text, safe));
}

static void find_path(const char *given, char out[PATH_MAX])
{
	char folder[PATH_MAX] = "", whole[2 * PATH_MAX];
	if (given[0] != '/' && !getcwd(folder, sizeof(folder)))
		folder[0] = '\0';
	snprintf(whole, sizeof(whole), "%s/%s", folder, given);
	policy_real_path(whole, out);
}

static bool print_verdict(const struct judge *judge, const struct parent *parent, struct operand *operand)
{
	char path[PATH_MAX], subject[RULE_TEXT_MAX], advice[ADVICE_MAX], safe[ADVICE_MAX];
	struct ruling ruling;
	if (operand->path) {
		find_path(operand->path, path);
		ruling = policy_judge_path(judge->policy, path);
	} else {
		ruling = judge_destination(judge, &operand->to, &(struct address_list){ 0 },
		                           parent_for(parent, &operand->to, false) != NULL);
	}
	struct message event = explain_event(&ruling, operand->path ? path : operand->to.host, operand->to.port);
	printf("%s %s", ruling.allowed ? "allow" : "deny", escaped(explain_subject(&event, subject), safe));
	if (ruling.allowed)
		printf(" (by the rule %s)\n", escaped(event.detail, safe));
	else
		printf(" (%s)\n", escaped(explain_denial(&event, advice), safe));
	return ruling.allowed;
}

int check_main(struct options *options)
{
	const struct policy *policy = &options->settings.policy;
	struct fault fault;
	struct operand operand;
	if (!options->operand_count) {
		print_rules("allow", &policy->allow);
		print_rules("deny", &policy->deny);
		return EXIT_SUCCESS;
	}
	for (int i = 0; i < options->operand_count; i++)
		if (operand_parse(options->operands[i], &operand, &fault) < 0)
			return say_fault(&fault);
	struct judge judge = { 0 };
	int status = judge_open(&judge, policy, &fault) < 0 ? say_fault(&fault) : EXIT_SUCCESS;
	for (int i = 0; status != STATUS_FAILED && i < options->operand_count; i++) {
		operand_parse(options->operands[i], &operand, &fault);
		if (!print_verdict(&judge, &options->settings.parent, &operand))
			status = STATUS_DENIED;
	}
	judge_close(&judge);
	return status;
}
