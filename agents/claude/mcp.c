#include "agents/claude/mcp.h"

#include "common/json_fields.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PROTOCOL_VERSION "2025-11-25"

enum {
	NO_SUCH_METHOD = -32601,
};

/* Each starts with the letter that picks it, as its label must. */
static const char *const words[ANSWERS] = { "once", "always", "downloads", "no" };

/* Takes the message. */
static void send_message(json_t *message)
{
	if (json_object_set_new(message, "jsonrpc", json_string("2.0")) == 0) {
		json_dumpf(message, stdout, JSON_COMPACT);
		putchar('\n');
		fflush(stdout);
	}
	json_decref(message);
}

/* No choice is made beforehand, so a stray Enter answers nothing. */
void mcp_ask(struct mcp *mcp, const char *question, const char *const labels[ANSWERS])
{
	json_t *offers = json_array();
	for (enum user_answer answer = 0; answer < ANSWERS; answer++)
		if ((mcp->is_offered[answer] = labels[answer]))
			json_array_append_new(offers,
			                      json_pack("{s:s, s:s}", "const", words[answer], "title", labels[answer]));
	json_t *title = json_sprintf("Answer (o%s%s or n)", labels[ANSWER_ALWAYS] ? ", a" : "",
	                             labels[ANSWER_DOWNLOADS] ? ", d" : "");
	json_t *field = json_pack("{s:s, s:o, s:o}", "type", "string", "title", title, "oneOf", offers);
	json_t *schema = json_pack("{s:s, s:{s:o}, s:[s]}", "type", "object", "properties", "answer", field, "required",
	                           "answer");
	mcp->is_asking = true;
	send_message(json_pack("{s:I, s:s, s:{s:s, s:o}}", "id", ++mcp->questions, "method", "elicitation/create",
	                       "params", "message", question, "requestedSchema", schema));
}

void mcp_withdraw(struct mcp *mcp)
{
	mcp->is_asking = false;
	send_message(json_pack("{s:s, s:{s:I}}", "method", "notifications/cancelled", "params", "requestId",
	                       mcp->questions));
}

void mcp_reply(json_t *call, const char *text)
{
	send_message(
	        json_pack("{s:O, s:{s:[{s:s, s:s}]}}", "id", call, "result", "content", "type", "text", "text", text));
}

static void take_answer(struct mcp *mcp, json_t *result)
{
	const char *action = field_text_or_empty(result, "action");
	const char *word = strcmp(action, "decline") == 0 ? words[ANSWER_NO]
	                   : strcmp(action, "accept") == 0
	                           ? field_text_or_empty(json_object_get(result, "content"), "answer")
	                           : "";
	enum user_answer answer = 0;
	while (answer < ANSWERS && !(mcp->is_offered[answer] && strcmp(word, words[answer]) == 0))
		answer++;
	mcp->is_asking = false;
	mcp->answered(mcp->owner, answer < ANSWERS ? &answer : NULL);
}

static json_t *describe_tool(void)
{
	return json_pack(
	        "{s:s, s:s, s:{s:s, s:{s:{s:s, s:s}, s:{s:s, s:s}}, s:[s, s]}}", "name", MCP_TOOL, "description",
	        "Asks the user to allow one more thing in the jail, and waits for the answer. A denied connection or "
	        "write asks by itself, so use this only for anything else, or when the user tells you to.",
	        "inputSchema", "type", "object", "properties", "rule", "type", "string", "description",
	        "HOST:PORT, unix:/PATH, write:/PATH, read:/PATH, `* HOST` for any request to a host that has only "
	        "some, "
	        "or publish:PORT to let the user's browser reach a server that you have started",
	        "reason", "type", "string", "description", "one short sentence for the user", "required", "rule",
	        "reason");
}

/* NULL for a method that this server lacks. */
static json_t *make_result(const char *method)
{
	if (strcmp(method, "initialize") == 0)
		return json_pack("{s:s, s:{s:{}}, s:{s:s, s:s}}", "protocolVersion", PROTOCOL_VERSION, "capabilities",
		                 "tools", "serverInfo", "name", MCP_SERVER, "version", JAILD_VERSION);
	if (strcmp(method, "tools/list") == 0)
		return json_pack("{s:[o]}", "tools", describe_tool());
	return strcmp(method, "ping") == 0 ? json_object() : NULL;
}

static void take_message(struct mcp *mcp, json_t *message)
{
	const char *method = field_text_or_empty(message, "method");
	json_t *id = json_object_get(message, "id"), *result;
	json_t *arguments = json_object_get(json_object_get(message, "params"), "arguments");
	mcp->can_ask |= strcmp(method, "tools/list") == 0;
	if (!id)
		return;
	if (!method[0]) {
		if (mcp->is_asking && json_integer_value(id) == mcp->questions)
			take_answer(mcp, json_object_get(message, "result"));
	} else if (strcmp(method, "tools/call") == 0) {
		mcp->called(mcp->owner, id, field_text_or_empty(arguments, "rule"),
		            field_text_or_empty(arguments, "reason"));
	} else if ((result = make_result(method))) {
		send_message(json_pack("{s:O, s:o}", "id", id, "result", result));
	} else {
		send_message(json_pack("{s:O, s:{s:i, s:s}}", "id", id, "error", "code", NO_SUCH_METHOD, "message",
		                       "no such method"));
	}
}

/* What is left of a line that was too long is no JSON object, and so is dropped too. */
static void on_input(struct ev_loop *loop, ev_io *input, int events)
{
	struct mcp *mcp = input->data;
	mcp->length %= sizeof(mcp->line);
	ssize_t more = read(input->fd, mcp->line + mcp->length, sizeof(mcp->line) - mcp->length);
	if (more <= 0) {
		ev_break(loop, EVBREAK_ALL);
		return;
	}
	mcp->length += (size_t)more;
	for (char *end; (end = memchr(mcp->line, '\n', mcp->length));) {
		size_t length = (size_t)(end - mcp->line) + 1;
		json_auto_t *message = json_loadb(mcp->line, length, 0, NULL);
		memmove(mcp->line, end + 1, mcp->length -= length);
		take_message(mcp, message);
	}
}

void mcp_start(struct mcp *mcp, struct ev_loop *loop)
{
	ev_io_init(&mcp->input, on_input, STDIN_FILENO, EV_READ);
	mcp->input.data = mcp;
	ev_io_start(loop, &mcp->input);
}
