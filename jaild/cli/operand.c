#include "jaild/cli/operand.h"

#include "policy/lookalike.h"
#include "policy/rule.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define EXAMPLES "localhost:5432, example.com:443, [::1]:6379 or unix:/run/app.sock"

/* People mistype a destination as they do a rule, so the remedy for the rule serves if it is a destination. */
static int refuse(struct bytes text, struct fault *fault)
{
	struct rule rule;
	struct rule_strings strings;
	struct fault as_rule = { 0 };
	char remedy[FAULT_TEXT_MAX] = EXAMPLES;
	if (rule_parse(text, &rule, &strings, &as_rule) == 0)
		snprintf(remedy, sizeof(remedy), "%s; as a rule for check, it needs its own --allow or --deny",
		         EXAMPLES);
	else if (destination_parse(bytes_of(as_rule.remedy), 0, &(struct destination){ 0 }))
		snprintf(remedy, sizeof(remedy), "%s", as_rule.remedy);
	return lookalike_refuse(text, fault)
	               ?: fault_set(fault, 0, remedy, "'%.*s' is not HOST:PORT or unix:PATH", BYTES_ARGS(text));
}

int operand_parse(const char *text, struct operand *out, struct fault *fault)
{
	struct bytes rest = bytes_of(text);
	*out = (struct operand){ 0 };
	if (bytes_drop_prefix_any_case(&rest, "unix:") && rest.len)
		out->path = (const char *)rest.at;
	else if (!destination_parse(bytes_trim(bytes_of(text)), 0, &out->to))
		return refuse(bytes_of(text), fault);
	return 0;
}

bool operand_parse_request(struct bytes text, struct operand *out)
{
	struct bytes method, host;
	struct operand request = { 0 };
	if (!bytes_until(&text, ' ', &method) || !bytes_is_token(method) ||
	    !bytes_copy(method, request.method, sizeof(request.method)))
		return false;
	for (char *letter = request.method; *letter; letter++)
		*letter = (char)toupper(*letter);
	request.upgrades = strcmp(request.method, "WEBSOCKET") == 0;
	if (request.upgrades || strcmp(request.method, "FETCH") == 0)
		stpcpy(request.method, "GET");
	text = bytes_trim(text);
	uint16_t port = bytes_drop_prefix_any_case(&text, "http://") ? HTTP_PORT : HTTPS_PORT;
	bytes_drop_prefix_any_case(&text, "https://");
	request.target = memchr(text.at, '/', text.len) ?: "/";
	if (!bytes_word(&text, "/", &host) || !destination_parse(host, port, &request.to))
		return false;
	*out = request;
	return true;
}

bool operand_judge_request(const struct policy *policy, const struct request_site *site, const struct operand *operand,
                           struct event *event)
{
	char path[REQUEST_PATH_MAX];
	memcpy(event->method, operand->method, sizeof(event->method));
	event->target = operand->target;
	if (!request_rules_apply(policy, site))
		return true;
	struct http_request request =
	        request_of(&(struct request_head){ bytes_of(event->method), bytes_of(event->target),
	                                           .upgrades = operand->upgrades },
	                   path);
	struct ruling ruling = request_judge(policy, site, &request);
	event->reason = ruling.reason;
	event->rule = ruling.rule ? ruling.rule->text : event->rule;
	event->is_quiet = policy_is_quiet(policy, &ruling);
	return ruling.allowed;
}
