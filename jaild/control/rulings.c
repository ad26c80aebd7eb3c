#include "jaild/control/rulings.h"

#include "jaild/cli/operand.h"
#include "nsbridge/host.h"
#include "policy/describe.h"
#include "policy/explain.h"
#include "policy/files/advice.h"

#include <stdio.h>
#include <string.h>

/* `cure` is "" if there is none. One that is not UTF-8 cannot be passed on either. */
static json_t *describe(const struct event *event, bool is_private, const char *why, const char *cure)
{
	bool is_allowed = event->outcome != OUTCOME_DENY;
	bool is_protected = !is_allowed && event->reason == REASON_PROTECTED;
	return json_pack("{s:b, s:b, s:b, s:i, s:o, s:o, s:o?}", "is_allowed", is_allowed, "is_private", is_private,
	                 "is_protected", is_protected, "reason", event->reason, "subject",
	                 describe_text(event->subject), "why", describe_text(is_allowed ? "" : why), "cure",
	                 is_allowed || !cure[0] ? NULL : json_string(cure));
}

static void report_for_tool(struct report *report, struct event event, bool is_refused)
{
	event.caller = (struct identity){ .program = "the agent" };
	report->has_denied_tool |= is_refused && event.outcome == OUTCOME_DENY;
	if (is_refused ? event.outcome == OUTCOME_DENY : event.reason == REASON_LEARNED)
		report_event(report, &event);
}

static const char *explain_path(const struct event *event, const char *tmpdir, char out[ADVICE_MAX])
{
	if (event->reason == REASON_HIDDEN && event->to_allow[0])
		return "it is hidden, as it holds keys or tokens";
	if (event->reason == REASON_PROTECTED)
		return "it is protected, as it decides what runs outside the jail";
	if (event->reason == REASON_HIDDEN)
		snprintf(out, ADVICE_MAX, "the rule deny-read %s hides it", event->rule);
	else if (event->reason == REASON_RULE)
		snprintf(out, ADVICE_MAX, "the rule deny-write %s covers it", event->rule);
	else if (event->reason == REASON_HOLDS_DENIED)
		snprintf(out, ADVICE_MAX, "that would also change %s, which may not be written", event->rule);
	else if (advice_is_stray_temporary(event->reason, event->subject))
		snprintf(out, ADVICE_MAX, "no rule allows writing it; temporary files go in $TMPDIR, which is %s",
		         tmpdir ?: "writable");
	else
		return "no rule allows writing it";
	return out;
}

json_t *ruling_on_path(const struct path_inquiry *inquiry, const struct path_ruling *ruling, struct report *report)
{
	const struct event *event = &ruling->event;
	char why[ADVICE_MAX], cure[sizeof("write:") + PATH_MAX] = "";
	bool is_stray = inquiry->use.call && advice_is_stray_temporary(event->reason, event->subject);
	if (event->to_allow[0] && !is_stray &&
	    !strpbrk(event->to_allow, "*?[")) /* as a rule, that would be a pattern */
		snprintf(cure, sizeof(cure), "%s:%s", inquiry->is_write ? "write" : "read", event->to_allow);
	if (inquiry->use.call && inquiry->is_write)
		report_for_tool(report, *event, inquiry->is_refused);
	return describe(event, ruling->is_private, explain_path(event, report->options->files.plan.tmpdir, why), cure);
}

/* One rule for a path would soon be followed by another, so the user is offered all downloads, or all requests. */
static const char *find_cure(const struct event *event, const struct operand *operand, char out[RULE_TEXT_MAX])
{
	if (!event->method[0])
		return explain_subject(event, out);
	bool is_download = strcmp(event->method, "GET") == 0 && !operand->upgrades &&
	                   !request_starts_push(bytes_of(event->target));
	const char *site = rule_for_host(event->subject, event->port, (char[DESTINATION_TEXT_MAX]){ "" });
	return rule_for_requests(is_download ? "FETCH" : "*", site, out) ?: "";
}

static json_t *describe_destination(const struct event *event, const struct operand *operand,
                                    const struct policy *policy)
{
	char why[ADVICE_MAX], rule[RULE_TEXT_MAX];
	bool can_be_allowed = event->reason == REASON_NO_RULE && !(policy->is_managed && event->port);
	return can_be_allowed ? describe(event, false, "no rule allows it", find_cure(event, operand, rule))
	                      : describe(event, false, explain_denial(event, policy, why), "");
}

static json_t *judge_destination(const struct host_inquiry *inquiry, const struct operand *operand,
                                 const struct verdict_facts *facts, struct report *report)
{
	const struct policy *policy = &report->options->settings.policy;
	struct verdict_request request = { .path = operand->path, .to = operand->to };
	struct verdict verdict;
	verdict_reach(policy, &request, facts, &verdict);
	struct event event = verdict_event(&verdict, &request);
	bool is_allowed = verdict.action == VERDICT_ALLOW, is_narrowed = is_allowed && verdict.has_request_rules;
	if (is_narrowed && operand->target) {
		struct request_site site = verdict_site(&verdict, &request, facts);
		is_allowed = operand_judge_request(policy, &site, operand, &event);
	}
	event.outcome = is_allowed ? OUTCOME_ALLOW : OUTCOME_DENY;
	if (inquiry->is_for_tool)
		report_for_tool(report, event, inquiry->is_refused);
	json_auto_t *ruling = describe_destination(&event, operand, policy);
	return json_object_set_new(ruling, "is_narrowed", json_boolean(is_narrowed)) < 0 ? NULL : json_incref(ruling);
}

json_t *ruling_on_destination(const struct host_inquiry *inquiry, struct report *report, struct fault *fault)
{
	struct operand operand;
	struct host host = { 0 };
	json_t *ruling = NULL;
	bool is_request = operand_parse_request(bytes_of(inquiry->destination), &operand);
	if ((is_request || operand_parse(inquiry->destination, &operand, fault) == 0) && host_open(&host, fault) == 0) {
		struct verdict_facts facts = host_facts(&host);
		facts.upstream = &report->options->settings.upstream;
		fault_no_memory(fault);
		ruling = judge_destination(inquiry, &operand, &facts, report);
	}
	host_close(&host);
	return ruling;
}
