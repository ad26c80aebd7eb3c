#include "nsbridge/attempt.h"

#include "common/diag.h"
#include "common/fd.h"
#include "nsbridge/policy/explain.h"

#include <errno.h>
#include <string.h>

/* A denied call waits this long at most for its line to be printed, which keeps the line out of the command's own. */
static const double REPORT_SECONDS = 0.25;

/* Events are dropped, and counted, well before the launcher would be given up as lost. */
enum {
	EVENT_BACKLOG_MAX = CHANNEL_BACKLOG_MAX / 8
};

static void report(struct attempt *attempt)
{
	struct hub *hub = attempt->hub;
	if (attempt->verdict != VERDICT_DENY && !hub->config->report_all)
		return;
	if (hub->launcher.backlog_bytes > EVENT_BACKLOG_MAX) {
		hub->events_lost++;
		return;
	}
	const struct destination *to = &attempt->destination;
	struct message event = explain_event(&attempt->ruling, attempt->path ?: to->host, to->port);
	event.verdict = attempt->verdict;
	event.route = attempt->route;
	event.id = attempt->report_id;
	event.caller = attempt->caller;
	channel_send(&hub->launcher, &event, NULL);
}

static void on_finish(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct attempt *attempt = timer->data;
	ev_timer_stop(loop, timer);
	slots_remove(&attempt->hub->unreported, attempt->report_id);
	attempt->report_id = 0;
	attempt->done(attempt->owner);
}

static void conclude(struct attempt *attempt, enum verdict verdict, int error)
{
	attempt->state = ATTEMPT_DECIDED;
	attempt->verdict = verdict;
	attempt->error = error;
	report(attempt);
	ev_feed_event(attempt->hub->loop, &attempt->finish, EV_TIMER);
}

static void deny(struct attempt *attempt)
{
	struct hub *hub = attempt->hub;
	attempt->state = ATTEMPT_DECIDED;
	attempt->verdict = VERDICT_DENY;
	attempt->error = EACCES;
	hub->denied = true;
	if (hub->config->kill_on_denial) { /* the owner never hears of it */
		channel_send(&hub->gate, &(struct message){ .type = MSG_KILL }, NULL);
	} else {
		attempt->report_id = slots_add(&hub->unreported, attempt);
		timer_restart(hub->loop, &attempt->finish, REPORT_SECONDS);
	}
	report(attempt);
}

void attempt_on_reported(struct hub *hub, uint32_t id)
{
	struct attempt *attempt = slots_find(&hub->unreported, id);
	if (attempt)
		on_finish(hub->loop, &attempt->finish, EV_TIMER);
}

static void on_dialled(void *owner, int result)
{
	struct attempt *attempt = owner;
	if (result == -EINPROGRESS)
		return;
	attempt->fd = result < 0 ? -1 : result;
	conclude(attempt, result < 0 ? VERDICT_DOWN : VERDICT_ALLOW, result < 0 ? -result : 0);
}

static void dial(struct attempt *attempt, const struct address_list *addresses, uint16_t port)
{
	on_dialled(attempt, dial_start(&attempt->dial, attempt->hub->loop, addresses, port, on_dialled, attempt));
}

static bool is_unused_on_host(const struct hub *hub, uint16_t port)
{
	return diag_listens(hub->diag, &(struct endpoint){ LOOPBACK_V4, port }) == 0 &&
	       diag_listens(hub->diag, &(struct endpoint){ LOOPBACK_V6, port }) == 0;
}

/* The loopback table, from its second row on. */
static void start_localhost(struct attempt *attempt)
{
	const struct destination *to = &attempt->destination;
	bool by_rule = attempt->ruling.allowed && attempt->ruling.reason == REASON_RULE;
	if (!by_rule && !attempt->hub->config->hide_host_ports && is_unused_on_host(attempt->hub, to->port)) {
		attempt->ruling = (struct ruling){ .reason = REASON_NO_RULE };
		conclude(attempt, VERDICT_DOWN, ECONNREFUSED);
	} else if (!attempt->ruling.allowed) {
		deny(attempt);
	} else if (address_is_unspecified(&to->address)) {
		dial(attempt, &(struct address_list){ 2, { LOOPBACK_V4, LOOPBACK_V6 } }, to->port);
	} else {
		dial(attempt, &(struct address_list){ 1, { to->address } }, to->port);
	}
}

static void begin(struct attempt *attempt)
{
	attempt->state = ATTEMPT_WORKING;
	attempt->fd = -1;
	ev_init(&attempt->finish, on_finish);
	attempt->finish.data = attempt;
}

void attempt_start(struct attempt *attempt)
{
	begin(attempt);
	attempt->ruling = policy_judge(attempt->hub->policy, &attempt->destination, false);
	if (attempt->destination.kind == HOST_LOCALHOST)
		start_localhost(attempt);
	else if (!attempt->ruling.allowed)
		deny(attempt);
	else
		dial(attempt, &(struct address_list){ 1, { attempt->destination.address } }, attempt->destination.port);
}

/* libc tries these by itself and does well without them. A program that needed none of them must not be blamed. */
static bool is_tried_by_libc(const char *path)
{
	static const char *const folders[] = { "/run/nscd/", "/run/systemd/resolve/", "/run/systemd/userdb/" };
	if (strncmp(path, "/var/run/", strlen("/var/run/")) == 0)
		path += strlen("/var");
	for (size_t i = 0; i < COUNT(folders); i++)
		if (strncmp(path, folders[i], strlen(folders[i])) == 0)
			return true;
	return false;
}

void attempt_start_unix(struct attempt *attempt, const char *path, bool is_foreign)
{
	const struct policy *policy = attempt->hub->policy;
	begin(attempt);
	attempt->path = path;
	attempt->ruling = is_foreign ? policy_judge_any_path(policy) : policy_judge_path(policy, path);
	if (is_foreign && !attempt->ruling.rule)
		attempt->ruling.reason = REASON_FOREIGN_PATH;
	/* Through them names would be resolved outside, so it takes a rule that spells them out. */
	const struct rule *rule = attempt->ruling.allowed ? attempt->ruling.rule : NULL;
	if (is_tried_by_libc(path) && !(rule && is_tried_by_libc(rule->key))) {
		attempt->state = ATTEMPT_DECIDED;
		attempt->error = ECONNREFUSED;
		ev_feed_event(attempt->hub->loop, &attempt->finish, EV_TIMER);
	} else if (attempt->ruling.allowed) {
		conclude(attempt, VERDICT_ALLOW, 0);
	} else {
		deny(attempt);
	}
	attempt->path = NULL;
}

void attempt_stop(struct attempt *attempt)
{
	if (attempt->state == ATTEMPT_IDLE)
		return;
	if (attempt->state == ATTEMPT_WORKING) {
		attempt->verdict = VERDICT_DOWN;
		report(attempt);
	}
	attempt->state = ATTEMPT_IDLE;
	dial_stop(&attempt->dial);
	ev_timer_stop(attempt->hub->loop, &attempt->finish);
	slots_remove(&attempt->hub->unreported, attempt->report_id);
	fd_reset(&attempt->fd);
}
