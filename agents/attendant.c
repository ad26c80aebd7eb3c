#include "agents/attendant.h"

#include "common/endpoint.h"
#include "common/fd.h"
#include "common/json_fields.h"
#include "common/text.h"
#include "policy/explain.h"
#include "policy/files/advice.h"
#include "policy/publication.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum {
	REASON_MAX = 200,
	EPHEMERAL_PORT_MIN =
	        32768, /* where the kernel's own choices start, which are for programs and not for people */
};

static void on_held(void *owner, uint32_t id, const struct event *event)
{
	struct attendant *attendant = owner;
	char rule[RULE_TEXT_MAX], cause[NEWS_LINE_MAX];
	snprintf(cause, sizeof(cause), "The program %s has tried it.", event->caller.program);
	needs_add(&attendant->needs, &(struct need_request){ explain_subject(event, rule), cause, id });
}

static void on_released(void *owner, uint32_t id, bool is_answered)
{
	needs_release(&((struct attendant *)owner)->needs, id, is_answered);
}

/* The usual advice is for a second terminal. */
static void tell_of_denial(struct attendant *attendant, const struct event *event, const char *subject)
{
	bool has_cure = event->route == ROUTE_WRITE ? event->to_allow[0] : event->route != ROUTE_UDP;
	char advice[ADVICE_MAX];
	const char *why = has_cure && event->reason == REASON_NO_RULE
	                          ? "no rule allows it, but the model can ask you for one"
	                  : has_cure && event->reason == REASON_PROTECTED
	                          ? "it is protected"
	                          : explain_denial(event, &(struct policy){ .jail_name = attendant->name }, advice);
	news_add(&attendant->news, FOR_USER, "denied %s%s%s; %s", subject, event->caller.program[0] ? " to " : "",
	         event->caller.program, why);
}

/* The user has chosen those rules, and so is asked about the rest only if the model wants it. */
static void tell_of_narrow_rules(struct attendant *attendant, const char *site)
{
	char rule[RULE_TEXT_MAX];
	if (rule_for_requests("*", site, rule))
		news_add(&attendant->news, FOR_MODEL,
		         "the rules allow only some requests to %s. If your task needs others, ask for the rule `%s`",
		         site, rule);
}

/*
 * Tools try many writes that they do as well without. So a write is worth a question only if its command fails, or if
 * the path is protected: git leaves such a file as it was, and reports success.
 */
static void on_denied(void *owner, const struct event *event)
{
	struct attendant *attendant = owner;
	char subject[RULE_TEXT_MAX], rule[sizeof("write:") + RULE_TEXT_MAX], cause[NEWS_LINE_MAX];
	explain_subject(event, subject);
	if (!attendant->is_quiet)
		tell_of_denial(attendant, event, subject);
	if (event->method[0] && event->reason == REASON_NO_RULE)
		tell_of_narrow_rules(attendant, rule_for_host(event->subject, event->port, rule));
	json_t *writes = event->reason == REASON_PROTECTED ? attendant->protected_writes : attendant->denied_writes;
	if (event->route != ROUTE_WRITE || !event->to_allow[0] ||
	    advice_is_stray_temporary(event->reason, event->subject) || json_object_size(writes) == WRITES_ASKED_MAX)
		return;
	snprintf(rule, sizeof(rule), "write:%s", event->to_allow);
	snprintf(cause, sizeof(cause), "The program %s has tried to write %.*s.", event->caller.program,
	         NEWS_LINE_MAX / 2, strrchr(event->subject, '/') + 1);
	json_object_set_new_nocheck(writes, rule, json_string_nocheck(cause));
}

static void on_noticed(void *owner, const char *text)
{
	news_add(&((struct attendant *)owner)->news, FOR_USER, "%s", text);
}

static bool is_published(json_t *status, json_int_t port)
{
	size_t index;
	json_t *text;
	struct publication item;
	json_array_foreach(json_object_get(status, "publish"), index, text)
		if (publication_parse(bytes_of(json_string_value(text) ?: ""), &item, &(struct fault){ 0 }) == 0 &&
		    item.jail_port <= port && port <= (item.last_port ?: item.jail_port))
			return true;
	return false;
}

static bool is_taken_on_host(uint16_t port)
{
	struct endpoint endpoint = { LOOPBACK_V4, port };
	AUTO_CLOSE int fd = endpoint_socket(&endpoint, SOCK_STREAM);
	return fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) == 0 && endpoint_bind(fd, &endpoint) == -EADDRINUSE;
}

/*
 * A server that is still there when the model has finished is one for the user, unlike those of a test suite. It may
 * take a while to listen.
 */
static void on_server_look(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct attendant *attendant = timer->data;
	json_auto_t *status = agent_jail_fetch_status(attendant->needs.agent, &(struct fault){ 0 });
	size_t index;
	json_t *server;
	json_array_foreach(json_object_get(status, "servers"), index, server) {
		json_int_t port = json_integer_value(server);
		char rule[sizeof(PUBLISH_PREFIX "-9223372036854775808")];
		snprintf(rule, sizeof(rule), PUBLISH_PREFIX "%" JSON_INTEGER_FORMAT, port);
		if (attendant->needs.count < SERVERS_ASKED_MAX && port < EPHEMERAL_PORT_MIN &&
		    !is_published(status, port))
			needs_add(&attendant->needs,
			          &(struct need_request){
			                  rule,
			                  is_taken_on_host((uint16_t)port)
			                          ? "A program outside has that port, so stop that one first."
			                          : "The model has left it running.",
			                  .is_aside = true });
	}
	timer_restart(loop, timer, --attendant->looks_left ? 1 : 0);
}

static void release(struct attendant *attendant, struct waiter waiter, json_t *reply)
{
	AUTO_CLOSE int visitor = waiter.visitor;
	AUTO_FREE char *text = visitor < 0 ? NULL : json_dumps(reply, JSON_COMPACT);
	if (text)
		send(visitor, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
	if (waiter.call)
		attendant->reply(waiter.call, field_text_or_empty(reply, "for_model"));
	json_decref(waiter.call);
}

static json_t *take_news(struct attendant *attendant, bool for_user, bool for_model)
{
	return json_pack("{s:o*, s:o*}", "for_user", for_user ? news_take(&attendant->news, FOR_USER) : NULL,
	                 "for_model", for_model ? news_take(&attendant->news, FOR_MODEL) : NULL);
}

static void keep_waiting(struct attendant *attendant, struct waiter waiter)
{
	if (attendant->waiter_count < WAITERS_MAX)
		attendant->waiters[attendant->waiter_count++] = waiter;
	else
		release(attendant, waiter, NULL);
}

static void add_all(struct attendant *attendant, json_t *wanted)
{
	const char *rule;
	json_t *cause;
	json_object_foreach(wanted, rule, cause)
		needs_add(&attendant->needs, &(struct need_request){ rule, json_string_value(cause) ?: "" });
}

static void on_visited(void *owner, json_t *request, int *visitor)
{
	struct attendant *attendant = owner;
	const char *question = field_text(request, "question");
	if (question) {
		needs_add_call(&attendant->needs, question, field_text_or_empty(request, "rule"), visitor);
		return;
	}
	const char *moment = field_text_or_empty(request, "moment");
	bool ends_turn = strcmp(moment, TURN_ENDS) == 0;
	attendant->has_had_a_turn = true;
	attendant->looks_left = SERVER_LOOKS_MAX;
	timer_restart(attendant->loop, &attendant->server_look, 0);
	/* No hook tells of the end of a turn that the user has interrupted. */
	if (ends_turn || (attendant->is_in_turn && strcmp(moment, TURN_BEGINS) == 0))
		needs_end_turn(&attendant->needs);
	attendant->is_in_turn = !ends_turn;
	if (ends_turn)
		on_server_look(attendant->loop, &attendant->server_look, EV_TIMER);
	if (strcmp(moment, COMMAND_ENDS) != 0) {
		json_auto_t *reply = take_news(attendant, true, !ends_turn);
		release(attendant, (struct waiter){ fd_move(visitor) }, reply);
		return;
	}
	if (field_is_true(request, "has_failed"))
		add_all(attendant, attendant->denied_writes);
	add_all(attendant, attendant->protected_writes);
	json_object_clear(attendant->denied_writes);
	json_object_clear(attendant->protected_writes);
	add_all(attendant, json_object_get(request, "wanted"));
	keep_waiting(attendant, (struct waiter){ fd_move(visitor) });
}

/* A path may start at the home or at the working folder, as in `jaild allow`. */
static const char *make_absolute(const struct attendant *attendant, const char *asked, char out[RULE_TEXT_MAX])
{
	const char *colon = strchr(asked, ':') ?: ":";
	bool is_in_home = text_starts_with(colon, ":~/");
	const char *folder = is_in_home ? getenv("HOME") : colon[1] == '.' ? attendant->needs.work : NULL;
	int length = folder ? snprintf(out, RULE_TEXT_MAX, "%.*s:%s/%s", (int)(colon - asked), asked, folder,
	                               colon + (is_in_home ? 3 : 1))
	                    : RULE_TEXT_MAX;
	return length < RULE_TEXT_MAX ? out : asked;
}

static bool can_be_published(struct attendant *attendant, uint16_t port)
{
	json_auto_t *status = agent_jail_fetch_status(attendant->needs.agent, &(struct fault){ 0 });
	if (is_published(status, port))
		news_add(&attendant->news, FOR_MODEL, "port %u is published already", port);
	else if (is_taken_on_host(port))
		news_add(&attendant->news, FOR_MODEL, "a program outside the jail has port %u, so use another", port);
	else
		return true;
	return false;
}

/* Gives the rule that the user would be offered, in jaild's own spelling. Otherwise it tells the model why not. */
static bool find_offer(struct attendant *attendant, const char *asked, char out[RULE_TEXT_MAX])
{
	struct bytes rest = bytes_of(asked);
	uint16_t port;
	if (bytes_drop_prefix(&rest, PUBLISH_PREFIX) && port_parse(rest, &port))
		return can_be_published(attendant, port) && snprintf(out, RULE_TEXT_MAX, PUBLISH_PREFIX "%u", port) > 0;
	struct fault fault;
	json_auto_t *ruling = agent_jail_inquire(attendant->needs.agent, make_absolute(attendant, asked, out), &fault);
	const char *cure = field_text(ruling, "cure");
	if (cure && bytes_copy(bytes_of(cure), out, RULE_TEXT_MAX))
		return true;
	if (field_is_true(ruling, "is_narrowed") && !strchr(asked, ' '))
		tell_of_narrow_rules(attendant, asked);
	else if (field_is_true(ruling, "is_allowed"))
		news_add(&attendant->news, FOR_MODEL, "%s is allowed already", asked);
	else if (ruling_has_reason(ruling, REASON_NO_RULE) && text_starts_with(asked, "write:"))
		news_add(&attendant->news, FOR_MODEL,
		         "the user cannot be asked for %s, which would open the home or programs", asked);
	else
		news_add(&attendant->news, FOR_MODEL, "the user cannot be asked for %s: %s", asked,
		         ruling ? field_text(ruling, "why") : fault.cause);
	return false;
}

void attendant_ask(struct attendant *attendant, json_t *call, const char *rule, const char *reason)
{
	char offer[RULE_TEXT_MAX], cause[NEWS_LINE_MAX];
	snprintf(cause, sizeof(cause), "The model asks for it, and says: %.*s", REASON_MAX, reason);
	if (find_offer(attendant, rule, offer))
		needs_add(&attendant->needs, &(struct need_request){ offer, cause, .is_requested = true });
	keep_waiting(attendant, (struct waiter){ -1, json_incref(call) });
}

/* Several commands can end at once, and it is not known which has met which denial. So all get the same news. */
void attendant_sync(struct attendant *attendant, bool can_ask)
{
	if (can_ask)
		needs_show(&attendant->needs);
	double seconds = needs_seconds_to_wait(&attendant->needs);
	timer_restart(attendant->loop, &attendant->patience, seconds);
	if (seconds > 0 || !attendant->waiter_count)
		return;
	bool has_visitor = false; /* a reply to the model's request has no part for the user */
	for (size_t i = 0; i < attendant->waiter_count; i++)
		has_visitor |= attendant->waiters[i].visitor >= 0;
	needs_end_command(&attendant->needs);
	json_auto_t *reply = take_news(attendant, has_visitor, true);
	while (attendant->waiter_count)
		release(attendant, attendant->waiters[--attendant->waiter_count], reply);
}

/* It only wakes the loop. */
static void on_patience_over(struct ev_loop *loop, ev_timer *timer, int events)
{
}

int attendant_start(struct attendant *attendant, struct fault *fault)
{
	struct needs *needs = &attendant->needs;
	needs->news = &attendant->news;
	ev_init(&attendant->patience, on_patience_over);
	ev_init(&attendant->server_look, on_server_look);
	attendant->server_look.data = attendant;
	if (needs_init(needs) < 0 || !(attendant->denied_writes = json_object()) ||
	    !(attendant->protected_writes = json_object()))
		return fault_no_memory(fault);
	struct attention attention = { on_denied, on_held, on_released, on_noticed, on_visited, attendant };
	needs->attendance = agent_jail_attend(needs->agent, attendant->loop, &attention, fault);
	return needs->attendance ? 0 : -EIO;
}
