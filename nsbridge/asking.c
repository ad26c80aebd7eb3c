#include "nsbridge/asking.h"

#include "policy/explain.h"

static const double ANSWER_SECONDS = 60;
static const double OTHER_FAMILY_SECONDS = 1;

bool ask_is_worthwhile(const struct event *denial, const struct policy *policy)
{
	if ((denial->reason != REASON_NO_RULE && denial->reason != REASON_PRIVATE) ||
	    (policy->is_managed && denial->port))
		return false;
	struct rule rule;
	struct rule_strings strings;
	const char *text = explain_subject(denial, (char[RULE_TEXT_MAX]){ "" });
	return rule_parse_canonical(text, &rule, &strings, &(struct fault){ 0 }) == 0 &&
	       (denial->port || rule.kind == RULE_UNIX_FILE);
}

static void pass_to_other_family(const struct ask *ask, enum choice choice)
{
	struct asking *asking = ask->asking;
	asking->last = ask->dialled;
	asking->last.choice = choice;
	asking->last.time = ev_now(asking->launcher->loop);
}

static void decide(struct ask *ask, enum choice choice)
{
	if (choice == CHOICE_NO)
		pass_to_other_family(ask, choice);
	ask_stop(ask);
	ask->decided(ask->owner, choice);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	decide(timer->data, CHOICE_NO);
}

static void on_same_choice(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct ask *ask = timer->data;
	decide(ask, ask->dialled.choice);
}

static bool follows_last(const struct ask *ask)
{
	const struct localhost_choice *last = &ask->asking->last, *dialled = &ask->dialled;
	return dialled->pid && dialled->pid == last->pid && dialled->to.port == last->to.port &&
	       address_is_v4(&dialled->to.address) != address_is_v4(&last->to.address) &&
	       ev_now(ask->asking->launcher->loop) - last->time < OTHER_FAMILY_SECONDS;
}

bool ask_start(struct ask *ask, const struct event *denial, const struct destination *to)
{
	struct asking *asking = ask->asking;
	if (asking->open.count == ASKS_MAX)
		return false;
	ask->id = slots_add(&asking->open, ask);
	LIST_INSERT_HEAD(&asking->all, ask, link);
	bool is_localhost = denial->route == ROUTE_SOCKET && to->kind == HOST_LOCALHOST;
	ask->dialled = (struct localhost_choice){ is_localhost ? denial->caller.pid : 0,
		                                  { to->address, to->port },
		                                  asking->last.choice };
	bool is_settled = follows_last(ask);
	if (is_settled) /* a choice is passed on only once */
		asking->last.pid = ask->dialled.pid = 0;
	ev_timer_init(&ask->deadline, is_settled ? on_same_choice : on_deadline, is_settled ? 0 : ANSWER_SECONDS, 0);
	ask->deadline.data = ask;
	ev_timer_start(asking->launcher->loop, &ask->deadline);
	if (!is_settled)
		channel_send(asking->launcher, &(struct message){ MSG_QUESTION, .question = { ask->id, *denial } },
		             NULL);
	return true;
}

void ask_note_fruitless(const struct ask *ask)
{
	pass_to_other_family(ask, CHOICE_ONCE);
}

void ask_stop(struct ask *ask)
{
	if (!ask->id)
		return;
	struct asking *asking = ask->asking;
	channel_send(asking->launcher, &(struct message){ MSG_WITHDRAW, .withdraw = { ask->id } }, NULL);
	ev_timer_stop(asking->launcher->loop, &ask->deadline);
	slots_remove(&asking->open, ask->id);
	LIST_REMOVE(ask, link);
	ask->id = 0;
}

void asking_on_decision(struct asking *asking, uint32_t id, enum choice choice)
{
	struct ask *ask = slots_find(&asking->open, id);
	if (ask && choice != CHOICE_ALWAYS)
		decide(ask, choice);
}

void asking_deny_all(struct asking *asking)
{
	for (struct ask *ask; (ask = LIST_FIRST(&asking->all));)
		decide(ask, CHOICE_NO);
}

void asking_on_new_rules(struct asking *asking)
{
	for (struct ask *ask = LIST_FIRST(&asking->all), *next; ask; ask = next) {
		next = LIST_NEXT(ask, link);
		ask->decided(ask->owner, CHOICE_ALWAYS);
	}
}
