#include "nsbridge/attempt.h"

#include "common/diag.h"
#include "common/fd.h"
#include "nsbridge/http.h"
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
	if (attempt->may_be_inside || (attempt->verdict != VERDICT_DENY && !hub->config->report_all))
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
	if (hub->config->kill_on_denial && !hub->draining) { /* the owner never hears of it */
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

/* The third row of the loopback table. */
static bool reads_as_down(const struct attempt *attempt)
{
	const struct hub *hub = attempt->hub;
	uint16_t port = attempt->destination.port;
	return attempt->destination.kind == HOST_LOCALHOST && !hub->config->hide_host_ports &&
	       diag_listens(hub->diag, &(struct endpoint){ LOOPBACK_V4, port }) == 0 &&
	       diag_listens(hub->diag, &(struct endpoint){ LOOPBACK_V6, port }) == 0;
}

static void on_connected(void *owner, int result)
{
	struct attempt *attempt = owner;
	if (result == -EINPROGRESS)
		return;
	attempt->fd = result < 0 ? -1 : result;
	if (result < 0 && attempt->ruling.reason == REASON_LEARNED && reads_as_down(attempt))
		attempt->ruling.reason = REASON_NO_RULE; /* it fails the same way without one */
	conclude(attempt, result < 0 ? VERDICT_DOWN : VERDICT_ALLOW, result < 0 ? -result : 0);
}

static void dial(struct attempt *attempt, const struct address_list *addresses, uint16_t port,
                 void (*done)(void *owner, int result))
{
	done(attempt, dial_start(&attempt->dial, attempt->hub->loop, addresses, port, done, attempt));
}

static void look_up(struct attempt *attempt, const char *name, enum lookup_kind kind, lookup_done *done)
{
	attempt->lookup = resolver_find(attempt->hub->resolver, name, kind, done, attempt);
	if (!attempt->lookup)
		conclude(attempt, VERDICT_DOWN, ENOBUFS);
}

static void on_chained(void *owner, int result)
{
	struct attempt *attempt = owner;
	if (attempt->chain.status == PROXY_AUTHENTICATION_REQUIRED)
		attempt->trouble = hub_notice(attempt->hub, NOTICE_PARENT, PARENT_WANTS_CREDENTIALS);
	else if (result < 0)
		attempt->trouble = "the upstream proxy did not connect to it";
	on_connected(attempt, result);
}

static void on_parent_dialled(void *owner, int result)
{
	struct attempt *attempt = owner;
	if (result < 0 && result != -EINPROGRESS)
		attempt->trouble = hub_notice(attempt->hub, NOTICE_PARENT, "the upstream proxy cannot be reached");
	if (result < 0 || attempt->route == ROUTE_HTTP)
		on_connected(attempt, result);
	else
		chain_start(&attempt->chain, attempt->hub->loop, &result, attempt->parent, &attempt->destination,
		            on_chained, attempt);
}

static void on_parent_found(void *owner, const struct lookup_result *result)
{
	struct attempt *attempt = owner;
	attempt->lookup = NULL;
	dial(attempt, &result->addresses, attempt->parent->at.port, on_parent_dialled);
}

/* The user chose the proxy, so no rule is needed for it. */
static void dial_parent(struct attempt *attempt)
{
	const struct destination *at = &attempt->parent->at;
	struct address_list addresses = at->kind == HOST_NAME ? (struct address_list){ 0 } : destination_addresses(at);
	if (at->kind == HOST_NAME && !hosts_find(&attempt->hub->judge.hosts, at->host, &addresses))
		look_up(attempt, at->host, LOOKUP_TRUSTED, on_parent_found);
	else
		dial(attempt, &addresses, at->port, on_parent_dialled);
}

static void act_on_ruling(struct attempt *attempt)
{
	if (!attempt->ruling.allowed)
		deny(attempt);
	else if (attempt->parent)
		dial_parent(attempt);
	else
		dial(attempt, &attempt->addresses, attempt->destination.port, on_connected);
}

/* Judges a name again, now that its full spelling and its addresses are known. */
static void judge_found(struct attempt *attempt, const char *spelling)
{
	struct hub *hub = attempt->hub;
	attempt->ruling = naming_judge(hub->policy, resolver_config(hub->resolver), &attempt->destination, spelling);
	if (attempt->ruling.allowed)
		attempt->ruling = judge_addresses(&hub->judge, &attempt->ruling, attempt->destination.port,
		                                  &attempt->addresses, attempt->parent != NULL);
}

static void on_found(void *owner, const struct lookup_result *result)
{
	struct attempt *attempt = owner;
	attempt->lookup = NULL;
	attempt->addresses = result->addresses;
	if (result->error)
		attempt->trouble = result->error == EAGAIN ? "no nameserver gave an answer" : "the name has no address";
	judge_found(attempt, result->error ? NULL : result->spelling);
	act_on_ruling(attempt);
}

/* The loopback table, from its second row on. */
static void start_localhost(struct attempt *attempt)
{
	const struct destination *to = &attempt->destination;
	/* The bridge's own listener is no service of the host's: it would accept for a server that is not there yet. */
	bool is_published = publications_hold(&attempt->hub->config->settings->publications, to->port);
	if (is_published || (!attempt->ruling.allowed && reads_as_down(attempt))) {
		attempt->ruling = (struct ruling){ .reason = REASON_NO_RULE };
		conclude(attempt, VERDICT_DOWN, ECONNREFUSED);
	} else {
		attempt->addresses = destination_addresses(to);
		act_on_ruling(attempt);
	}
}

/* A name that no rule covers as it is typed may yet be allowed in full. An upstream proxy has no such search list. */
static bool is_worth_looking_up(const struct attempt *attempt)
{
	const struct hub *hub = attempt->hub;
	const char *name = attempt->destination.host;
	if (attempt->ruling.reason != REASON_NO_RULE || attempt->parent)
		return attempt->ruling.allowed;
	return !policy_may_resolve(hub->policy, name) &&
	       naming_may_ask_any(hub->policy, resolver_config(hub->resolver), name);
}

/* A socket's name was looked up when the client asked for it, so that its verdict is known before connect() returns. */
static void leave(struct attempt *attempt)
{
	const struct destination *to = &attempt->destination;
	attempt->may_be_inside = false;
	if (to->kind == HOST_LOCALHOST)
		start_localhost(attempt);
	else if (to->kind == HOST_NAME && !attempt->addresses.count && attempt->route != ROUTE_SOCKET &&
	         is_worth_looking_up(attempt))
		look_up(attempt, to->host, attempt->parent ? LOOKUP_OPTIONAL : LOOKUP_ALLOWED, on_found);
	else
		act_on_ruling(attempt);
}

static void on_inside(void *owner, int result)
{
	if (result == -ENOENT)
		leave(owner);
	else
		on_connected(owner, result);
}

/* Whether the first row of the loopback table applies, and at which address. For sockets the gate has seen to it. */
static bool may_be_inside(const struct attempt *attempt, struct address *at)
{
	const struct hub *hub = attempt->hub;
	const struct destination *to = &attempt->destination;
	struct address_list listed = { 0 };
	*at = to->address;
	if (attempt->route == ROUTE_SOCKET || hub->draining)
		return false;
	if (to->kind == HOST_NAME && hosts_find(&hub->judge.hosts, to->host, &listed))
		*at = listed.items[0];
	else if (to->kind == HOST_NAME && hub_is_own_name(hub, to->host))
		*at = JAIL_OWN_V4;
	return to->kind == HOST_LOCALHOST || address_is_loopback(at) || address_list_has(&hub->own_addresses, at) ||
	       address_equal(at, &JAIL_OWN_V4) || address_equal(at, &JAIL_OWN_V6);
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
	struct hub *hub = attempt->hub;
	const struct parent *parent = &hub->config->settings->parent;
	struct destination *to = &attempt->destination;
	begin(attempt);
	const struct standin *standin = to->kind == HOST_ADDRESS ? standins_find(&hub->standins, &to->address) : NULL;
	if (standin && destination_of_host(bytes_of(standin->name), to->port, to))
		attempt->addresses = standin->real;
	struct endpoint inside = { .port = to->port };
	attempt->may_be_inside = may_be_inside(attempt, &inside.address);
	attempt->ruling =
	        judge_destination(&hub->judge, to, &attempt->addresses, parent_for(parent, to, false) != NULL);
	attempt->parent = parent_for(parent, to, attempt->route == ROUTE_HTTP);
	if (standin && standin->spelling[0] && to->kind == HOST_NAME && strcmp(standin->spelling, to->host) != 0) {
		attempt->addresses = standin->real;
		judge_found(attempt, standin->spelling);
	}
	if (!attempt->may_be_inside) {
		leave(attempt);
		return;
	}
	attempt->parent = NULL;
	attempt->inward = (struct inward){ hub, 0, &attempt->dial, on_inside, attempt };
	on_inside(attempt, inward_start(&attempt->inward, &inside, attempt->route));
}

void attempt_start_unix(struct attempt *attempt, const char *path, bool is_foreign)
{
	const struct policy *policy = attempt->hub->policy;
	begin(attempt);
	attempt->path = path;
	attempt->ruling = is_foreign ? policy_judge_any_path(policy) : policy_judge_path(policy, path);
	if (is_foreign && !attempt->ruling.rule)
		attempt->ruling.reason = REASON_FOREIGN_PATH;
	if (attempt->ruling.reason == REASON_LIBC) {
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
	inward_stop(&attempt->inward);
	lookup_cancel(attempt->lookup);
	dial_stop(&attempt->dial);
	chain_stop(&attempt->chain);
	ev_timer_stop(attempt->hub->loop, &attempt->finish);
	slots_remove(&attempt->hub->unreported, attempt->report_id);
	fd_reset(&attempt->fd);
}
