#include "agents/needs.h"

#include "common/fd.h"
#include "common/json_fields.h"
#include "common/path.h"
#include "common/text.h"
#include "policy/files/git/discovery.h"
#include "policy/saved_rules.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

int needs_init(struct needs *needs)
{
	STAILQ_INIT(&needs->open);
	needs->refused = json_object();
	needs->put_off = json_object();
	needs->lifted = json_object();
	return needs->refused && needs->put_off && needs->lifted ? 0 : -ENOMEM;
}

static void add_to_set(json_t *set, const char *rule)
{
	json_object_set_new_nocheck(set, rule, json_true());
}

static double patience_left(const struct need *need)
{
	return need->since + PATIENCE_SECONDS - ev_time();
}

static struct need *find(const struct needs *needs, const char *rule)
{
	struct need *need;
	STAILQ_FOREACH(need, &needs->open, link)
		if (need->asker < 0 && strcmp(need->rule, rule) == 0)
			break;
	return need;
}

static struct need *open_need(struct needs *needs, const struct need_request *request)
{
	size_t rule_size = strlen(request->rule) + 1;
	bool has_room = needs->count < NEEDS_MAX && json_object_size(needs->refused) < REFUSALS_MAX;
	struct need *need = has_room ? calloc(1, sizeof(*need) + rule_size + strlen(request->cause) + 1) : NULL;
	if (!need)
		return NULL;
	need->since = ev_time();
	need->asker = -1;
	need->cause = mempcpy(need->rule, request->rule, rule_size);
	stpcpy(need->cause, request->cause);
	STAILQ_INSERT_TAIL(&needs->open, need, link);
	needs->count++;
	return need;
}

static void close_need(struct needs *needs, struct need *need)
{
	if (need->held)
		agent_jail_let_go(needs->attendance, need->held);
	if (need == STAILQ_FIRST(&needs->open))
		needs->is_showing = false;
	STAILQ_REMOVE(&needs->open, need, need, link);
	needs->count--;
	fd_close(&need->asker);
	free(need);
}

static void tell_of_refusal(struct needs *needs, const char *rule)
{
	news_add(needs->news, FOR_MODEL, "the user has said no to %s. Do without it, and do not work around that",
	         rule);
}

void needs_add(struct needs *needs, const struct need_request *request)
{
	const char *rule = request->rule;
	bool is_refused = !request->is_requested && json_object_get(needs->refused, rule);
	bool is_put_off = !request->is_requested && json_object_get(needs->put_off, rule);
	struct need *need = find(needs, rule) ?: is_refused || is_put_off ? NULL : open_need(needs, request);
	if (!need && is_refused && !request->is_aside)
		tell_of_refusal(needs, rule);
	if (need && request->is_requested)
		need->is_requested = true;
	if (need && !request->is_aside)
		need->is_awaited = true;
	if (request->held && need && patience_left(need) > 0)
		need->held = request->held;
	else if (request->held)
		agent_jail_let_go(needs->attendance, request->held);
}

void needs_add_call(struct needs *needs, const char *question, const char *rule, int *asker)
{
	struct need *need = open_need(needs, &(struct need_request){ rule, question });
	if (need)
		need->asker = fd_move(asker);
	fd_close(asker);
}

/* Returns a new ruling, as front_end.h has them, or NULL. */
static json_t *judge(const struct needs *needs, const struct need *need)
{
	return agent_jail_inquire(needs->agent, need->rule, &(struct fault){ 0 });
}

void needs_release(struct needs *needs, uint32_t held, bool is_answered)
{
	struct need *need;
	STAILQ_FOREACH(need, &needs->open, link)
		if (need->held == held)
			break;
	if (!need)
		return;
	need->held = 0;
	json_auto_t *ruling = is_answered ? NULL : judge(needs, need);
	if (!is_answered && !field_is_true(ruling, "is_allowed"))
		return;
	if (needs->is_showing && need == STAILQ_FIRST(&needs->open))
		needs->hide(needs->owner);
	close_need(needs, need);
}

/* NULL unless the need is for port 443 of a host. */
static const char *downloads_rule(const struct need *need, char out[RULE_TEXT_MAX])
{
	struct destination to;
	bool is_web = destination_parse(bytes_of(need->rule), 0, &to) && to.port == HTTPS_PORT;
	return is_web && !text_starts_with(need->rule, PUBLISH_PREFIX) ? rule_for_requests("FETCH", need->rule, out)
	                                                               : NULL;
}

static void show(const struct needs *needs, const struct need *need, const char *question, const char *once,
                 const char *always)
{
	char whole[QUESTION_MAX];
	const char *downloads =
	        downloads_rule(need, (char[RULE_TEXT_MAX]){ "" }) ? "Downloads only, always in this project" : NULL;
	snprintf(whole, sizeof(whole), "%s\nPress d to allow downloads only, with no push or upload.", question);
	needs->show(needs->owner, downloads ? whole : question,
	            (const char *[ANSWERS]){ once, always, downloads, "No" });
}

static void show_rule(struct needs *needs, struct need *need, json_t *ruling)
{
	char question[QUESTION_MAX];
	need->is_protected = field_is_true(ruling, "is_protected");
	show(needs, need, phrase_question(need->rule, ruling, need->cause, needs->work, question),
	     need->is_protected ? "Once, for this turn" : "Once, until you exit", "Always, in this project");
}

/* What is protected outside the repository, such as the agent's own folder, a command has mostly met by accident. */
static bool is_worth_asking(const struct needs *needs, const struct need *need, json_t *ruling)
{
	char top[PATH_MAX];
	return field_text(ruling, "cure") &&
	       (need->is_requested || !field_is_true(ruling, "is_protected") ||
	        path_is_within(field_text(ruling, "subject"), git_find_top(needs->work, top) ? top : needs->work));
}

/* The rules may have changed since the denial. Of a connect that still waits, the jail would have told. */
static bool show_if_needed(struct needs *needs, struct need *need)
{
	bool is_current = need->held || !need->rule[0] || text_starts_with(need->rule, PUBLISH_PREFIX);
	json_auto_t *ruling = is_current ? NULL : judge(needs, need);
	if (field_is_true(ruling, "is_allowed")) {
		news_add(needs->news, FOR_MODEL, "%s is allowed now", need->rule);
		return false;
	}
	if (need->asker >= 0)
		show(needs, need, need->cause, "Once, for this call",
		     need->rule[0] ? phrase_always(need->rule, needs->work, (char[PHRASE_SIZE]){ "" }) : NULL);
	else if (is_current || is_worth_asking(needs, need, ruling))
		show_rule(needs, need, ruling);
	else
		return false;
	return true;
}

void needs_show(struct needs *needs)
{
	for (struct need *need; !needs->is_showing && (need = STAILQ_FIRST(&needs->open));)
		if (!(needs->is_showing = show_if_needed(needs, need)))
			close_need(needs, need);
}

/* As a range, a port of the host is taken only while the jail has a server for it. */
static int publish(const struct needs *needs, const char *port, bool saves, struct fault *fault)
{
	char range[sizeof("65535-65535")];
	snprintf(range, sizeof(range), "%s-%s", port, port);
	int result = agent_jail_publish(needs->agent, range, fault);
	return result < 0 || !saves ? result : saved_rules_publish(needs->work, CHANGE_ALLOW, range, fault);
}

static int grant(const struct needs *needs, const char *rule, bool saves, struct fault *fault)
{
	if (text_starts_with(rule, PUBLISH_PREFIX))
		return publish(needs, rule + strlen(PUBLISH_PREFIX), saves, fault);
	int result = agent_jail_change(needs->agent, CHANGE_ALLOW, rule, fault);
	return result < 0 || !saves ? result : saved_rules_change(needs->work, CHANGE_ALLOW, rule, fault);
}

/* After "downloads only" the call is not approved, and its hook has the new rule judge it. */
static void answer_call(struct needs *needs, const struct need *need, const char *rule, enum user_answer answer)
{
	struct fault fault;
	if ((answer == ANSWER_ALWAYS || answer == ANSWER_DOWNLOADS) && grant(needs, rule, true, &fault) < 0)
		news_add(needs->news, FOR_USER, "after the yes to %s: %s", rule, fault.cause);
	if (answer == ANSWER_ONCE || answer == ANSWER_ALWAYS)
		send(need->asker, APPROVAL, strlen(APPROVAL), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void answer_rule(struct needs *needs, const struct need *need, const char *rule, enum user_answer answer)
{
	struct fault fault;
	bool is_lifted = answer == ANSWER_ONCE && need->is_protected;
	json_object_del(needs->refused, need->rule);
	if (is_lifted)
		add_to_set(needs->lifted, rule);
	if (answer == ANSWER_NO) {
		add_to_set(needs->refused, rule);
		tell_of_refusal(needs, rule);
	} else if (grant(needs, rule, answer != ANSWER_ONCE, &fault) < 0) {
		add_to_set(needs->put_off, need->rule);
		for (enum reader reader = 0; reader < READERS; reader++)
			news_add(needs->news, reader, "after the yes to %s: %s", rule, fault.cause);
	} else { /* even a connect that goes on now may have outlasted its program's patience */
		news_add(needs->news, FOR_MODEL,
		         "the user has allowed %s%s. If something has failed or timed out for lack of it, try again",
		         rule,
		         is_lifted                    ? " until the end of your turn"
		         : answer == ANSWER_DOWNLOADS ? ", that is, downloads only"
		                                      : "");
	}
}

void needs_answer(struct needs *needs, enum user_answer answer)
{
	struct need *need = STAILQ_FIRST(&needs->open);
	char narrower[RULE_TEXT_MAX];
	const char *rule = answer == ANSWER_DOWNLOADS ? downloads_rule(need, narrower) : need->rule;
	if (need->asker >= 0)
		answer_call(needs, need, rule, answer);
	else
		answer_rule(needs, need, rule, answer);
	close_need(needs, need);
}

void needs_put_off(struct needs *needs)
{
	for (struct need *need; (need = STAILQ_FIRST(&needs->open));) {
		if (need->asker < 0)
			add_to_set(need->is_awaited ? needs->put_off : needs->refused, need->rule);
		if (need->is_awaited)
			news_add(needs->news, FOR_MODEL,
			         "nobody has answered the question about %s, so it stays denied", need->rule);
		close_need(needs, need);
	}
}

double needs_seconds_to_wait(const struct needs *needs)
{
	double longest = 0;
	const struct need *need;
	STAILQ_FOREACH(need, &needs->open, link)
		if (need->is_awaited && patience_left(need) > longest)
			longest = patience_left(need);
	return longest;
}

void needs_end_command(struct needs *needs)
{
	json_object_clear(needs->put_off);
	const struct need *need;
	STAILQ_FOREACH(need, &needs->open, link)
		if (need->is_awaited)
			news_add(needs->news, FOR_MODEL, "the user has yet to answer the question about %s",
			         need->rule);
}

void needs_end_turn(struct needs *needs)
{
	const char *rule;
	json_t *value;
	struct fault fault;
	json_object_foreach(needs->lifted, rule, value)
		if (agent_jail_change(needs->agent, CHANGE_FORGET, rule, &fault) < 0)
			news_add(needs->news, FOR_USER, "cannot take back %s: %s", rule, fault.cause);
	json_object_clear(needs->lifted);
}
