#include "agents/claude/telling.h"

#include "agents/attendant.h"
#include "agents/claude/failed_paths.h"
#include "agents/claude/mcp.h"
#include "common/json_fields.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

static void tell_user(const struct hook_call *call, json_t *text)
{
	if (json_string_length(text))
		json_object_set(call->output, "systemMessage", text);
}

/* What a stream from open_memstream() has collected. */
static void tell_model(const struct hook_call *call, FILE *out, char *const *text)
{
	if (fclose(out) == 0 && **text)
		hook_set(call, "additionalContext", json_string(*text), &(struct fault){ 0 });
}

static void put_list(FILE *out, const char *title, json_t *rules)
{
	char safe[4 * RULE_TEXT_MAX];
	size_t count = json_array_size(rules);
	for (size_t i = 0; i < count && i < BRIEFED_RULES_MAX; i++)
		fprintf(out, "%s%s", i ? ", " : title,
		        text_escape(json_string_value(json_array_get(rules, i)) ?: "", safe, sizeof(safe)));
	if (count)
		fputs(count > BRIEFED_RULES_MAX ? ", and more (see `jaild status`).\n" : ".\n", out);
}

static bool has_request_rule(json_t *rules)
{
	size_t index;
	json_t *rule;
	json_array_foreach(rules, index, rule)
		if (strchr(json_string_value(rule) ?: "", ' ') && !text_starts_with(json_string_value(rule), "unix:"))
			return true;
	return false;
}

static void put_briefing(FILE *out, json_t *status, json_t *facts)
{
	json_t *files = json_object_get(status, "files");
	fputs("Your shell commands run in a jail (jaild), and your file and fetch tools obey the same rules.\n"
	      "Commands reach each other's servers on localhost. Any other host, port or unix socket needs a rule.\n",
	      out);
	put_list(out, "Allowed: ", json_object_get(status, "allow"));
	put_list(out, "Denied: ", json_object_get(status, "deny"));
	if (has_request_rule(json_object_get(status, "allow")) || has_request_rule(json_object_get(status, "deny")))
		fputs("A rule that starts with methods is about single HTTP requests, and FETCH means downloads only. "
		      "Where such a rule allows a host, any other request to it gets 403.\n",
		      out);
	put_list(out, "Secrets, whose stand-ins work in the authentication headers of requests to these hosts: ",
	         json_object_get(status, "secrets"));
	put_list(out, "Ports that the user's browser can reach: ", json_object_get(status, "publish"));
	put_list(out, "Writable: ", json_object_get(files, "allow_write"));
	put_list(out, "Never writable: ", json_object_get(files, "deny_write"));
	put_list(out, "Hidden: ", json_object_get(files, "deny_read"));
	fputs("Keys and tokens are hidden, and so is ~/.ssh/config; ssh can use the user's ssh-agent. The user can let "
	      "a program read one, but your tools, cat and grep are refused even then.\n"
	      "Files that would run code outside the jail, such as git's hooks and agents' settings, are protected.\n"
	      "Put temporary files in $TMPDIR, not in /tmp.\n",
	      out);
	if (json_is_object(json_object_get(files, "private_caches")))
		fputs("Package managers' caches are writable, as private copies that only commands see.\n", out);
	if (field_is_true(facts, "can_ask"))
		fputs("If you need more, just run the command: the user is asked, and you are told the answer. "
		      "To ask for a rule yourself, or to let the user's browser reach a server of yours, "
		      "call the tool " MCP_TOOL_IN_FULL ". Only the user can change the rules.",
		      out);
	else
		fputs("If you need more, ask the user to run the `jaild allow` command that the denial names.", out);
}

int telling_brief(const struct hook_call *call, struct fault *fault)
{
	json_auto_t *facts = agent_jail_fetch_facts(call->agent, fault);
	json_auto_t *status = agent_jail_fetch_status(call->agent, fault);
	const char *source = field_text_or_empty(call->input, "source");
	if (strcmp(source, "startup") == 0 || strcmp(source, "resume") == 0)
		tell_user(call, json_object_get(facts, "summary"));
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = status ? open_memstream(&text, &size) : NULL;
	if (!out)
		return 0;
	put_briefing(out, status, facts);
	tell_model(call, out, &text);
	return 0;
}

/* `failures` is as failed_paths.h gives them, or NULL. */
static void tell_of_failures(const struct hook_call *call, json_t *failures, const char *news)
{
	AUTO_FREE char *text = NULL;
	size_t size, index;
	json_t *failure;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return;
	json_array_foreach(failures, index, failure)
		fprintf(out, "jaild: %s\n", field_text(failure, "why"));
	fputs(news, out);
	tell_model(call, out, &text);
}

/* `request` is taken. */
static int visit(const struct hook_call *call, json_t *request, json_t *failures)
{
	json_auto_t *reply = agent_jail_visit(call->agent, request, &(struct fault){ 0 });
	json_decref(request);
	tell_user(call, json_object_get(reply, "for_user"));
	tell_of_failures(call, failures, field_text_or_empty(reply, "for_model"));
	return 0;
}

int telling_begin_turn(const struct hook_call *call, struct fault *fault)
{
	return visit(call, json_pack("{s:s}", "moment", TURN_BEGINS), NULL);
}

int telling_end_turn(const struct hook_call *call, struct fault *fault)
{
	return visit(call, json_pack("{s:s}", "moment", TURN_ENDS), NULL);
}

/*
 * A command that has succeeded may only have printed an old log, and its output then raises no question, but for a
 * protected path, as git's does. Or a pipe has hidden its failure, and so the writes that were denied to it do count.
 */
int telling_end_command(const struct hook_call *call, struct fault *fault)
{
	json_auto_t *failures = failed_paths_find(call);
	bool has_failed = strcmp(call->event, "PostToolUseFailure") == 0;
	json_t *wanted = json_object(), *failure;
	size_t index;
	json_array_foreach(failures, index, failure) {
		const char *rule = field_text(failure, "rule");
		if (rule && (has_failed || field_is_true(failure, "is_protected")) &&
		    json_object_size(wanted) < WRITES_ASKED_MAX)
			json_object_set_new(
			        wanted, rule,
			        json_sprintf("A command has failed on %s.", basename(field_text(failure, "path"))));
	}
	has_failed |= json_array_size(failures) > 0;
	return visit(call,
	             json_pack("{s:s, s:b, s:o}", "moment", COMMAND_ENDS, "has_failed", has_failed, "wanted", wanted),
	             failures);
}

int telling_end_batch(const struct hook_call *call, struct fault *fault)
{
	json_auto_t *failures = failed_paths_find_refused(call);
	tell_of_failures(call, failures, "");
	return 0;
}
