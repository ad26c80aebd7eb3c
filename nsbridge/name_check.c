#include "nsbridge/name_check.h"

#include "common/fd.h"

#include <string.h>
#include <sys/param.h>

/* For a hello or a head, from when it is known to be one. Servers usually give up on a slow client sooner. */
static const double WHOLE_MESSAGE_SECONDS = 120;
static const double NEXT_BYTE_SECONDS = 1; /* for what only starts like one */

struct name_check {
	struct inspection inspection;
	LIST_ENTRY(name_check) link;
	const struct outbound *outbound;
	enum route route;
	struct identity caller;
	struct destination dialled;
	struct address peer; /* all zeros if only an upstream proxy knows it */

	enum check_state {
		CHECK_READING,
		CHECK_QUEUED,
		CHECK_BEING_SCANNED,
		CHECK_AWAITING_SERVER,
		CHECK_ASKING,
		CHECK_DENIED,
	} state;
	TAILQ_ENTRY(name_check) queue;
	struct scan_request scan;
	bool is_tls, wants_reply;
	bool is_after_hello; /* the last scan was the one that found the hello */
	size_t too_few;      /* so many bytes were not enough for the last scan, or 0 */
	bool has_news;       /* the server has said more since the last scan set out */
	bool is_overdue;
	uint64_t claimed; /* so many bytes may pass if the claim is allowed */
	ev_timer deadline;

	struct name_claim claim;
	struct ask ask;
	ev_timer release; /* of a denial */
	uint32_t receipt;

	struct name_claim granted; /* the last one that was not for the dialled host; its port is 0 if there is none */
	bool is_granted_once;
	bool has_forgotten_grants; /* there were others before it, so a review cannot vouch for the connection */
};

static struct ev_loop *loop_of(const struct name_check *check)
{
	return check->outbound->dialler->loop;
}

static void enter(struct name_check *check, enum check_state state)
{
	struct inspection *inspection = &check->inspection;
	check->state = state;
	inspection->is_paused = state != CHECK_READING;
	inspection->has_denied = state == CHECK_DENIED;
	inspection->wants_reply = check->wants_reply && check->scan.reply_length < SCAN_REPLY_MAX;
}

static struct event event_of(const struct name_check *check, const struct verdict *verdict, enum outcome outcome)
{
	struct event event = verdict_event(verdict, &(struct verdict_request){ 0 });
	event.outcome = outcome;
	event.route = check->route;
	event.caller = check->caller;
	return event;
}

static void reach_verdict(const struct name_check *check, const struct name_claim *claim, struct verdict *out)
{
	name_verdict_reach(check->outbound->policy, check->outbound->facts.search_list, &check->dialled, claim, out);
}

/* Returns whether it is news: a connection that asks for one host again and again is reported once. */
static bool note_grant(struct name_check *check, bool is_once)
{
	const char *host = check->claim.to.host;
	if (strcmp(host, check->dialled.host) == 0 || strcmp(host, check->granted.to.host) == 0)
		return false;
	check->has_forgotten_grants |= check->granted.to.port != 0;
	check->granted = check->claim;
	check->is_granted_once = is_once;
	return true;
}

static void allow(struct name_check *check, const struct verdict *verdict)
{
	ask_stop(&check->ask);
	enter(check, CHECK_READING);
	check->inspection.cleared += check->claimed;
	struct event event = event_of(check, verdict, OUTCOME_ALLOW);
	if (note_grant(check, verdict->action != VERDICT_ALLOW))
		events_send(check->outbound->events, &event);
}

static void deny(struct name_check *check, const struct verdict *verdict, ev_timer *release)
{
	ask_stop(&check->ask);
	enter(check, CHECK_DENIED);
	struct event event = event_of(check, verdict, OUTCOME_DENY);
	check->receipt = events_send_denial(check->outbound->events, &event, release);
}

static bool lacks_only_a_rule(const struct verdict *denial)
{
	return !denial->rule[0] && denial->reason != REASON_OTHER_SERVER;
}

/* Returns whether the check waits for the user. */
static bool ask_user(struct name_check *check, const struct verdict *verdict)
{
	struct event event = event_of(check, verdict, OUTCOME_DENY);
	event.reason = REASON_NO_RULE;
	if (!check->outbound->asking || !lacks_only_a_rule(verdict) || !name_claim_can_be_allowed(&check->claim) ||
	    !ask_is_worthwhile(&event, check->outbound->policy))
		return false;
	return check->ask.id || ask_start(&check->ask, &event, &verdict->to);
}

static void judge(struct name_check *check)
{
	struct verdict verdict;
	reach_verdict(check, &check->claim, &verdict);
	bool was_granted = check->is_granted_once && strcmp(check->claim.to.host, check->granted.to.host) == 0;
	if (verdict.action == VERDICT_ALLOW || (was_granted && lacks_only_a_rule(&verdict)))
		allow(check, &verdict);
	else if (ask_user(check, &verdict))
		enter(check, CHECK_ASKING);
	else
		deny(check, &verdict, &check->release);
}

static void wake(struct name_check *check)
{
	check->inspection.is_due = true;
	check->inspection.changed(check->inspection.owner);
}

static void on_decided(void *owner, enum choice choice)
{
	struct name_check *check = owner;
	struct verdict verdict;
	reach_verdict(check, &check->claim, &verdict);
	if (choice == CHOICE_NO)
		deny(check, &verdict, &check->release);
	else if (choice == CHOICE_ONCE && lacks_only_a_rule(&verdict))
		allow(check, &verdict);
	else
		judge(check);
	wake(check);
}

/*
 * A bare reset would look like a dead service. But these words must not land in the middle of the server's, or pass for
 * its answer to an earlier request.
 */
static void tell_client(const struct name_check *check)
{
	static const uint8_t alert[] = { 21, 3, 3, 0, 2, 2, 49 }; /* a TLS record with a fatal access_denied */
	static const char reply[] = "HTTP/1.1 403 Forbidden\r\nX-Proxy-Error: blocked-by-allowlist\r\n"
	                            "Content-Length: 0\r\nConnection: close\r\n\r\n";
	if (check->inspection.server_has_spoken || check->inspection.server_has_heard ||
	    check->claim.reason == REASON_PLAIN_HTTP2)
		return;
	if (check->is_tls)
		send(check->inspection.client, alert, sizeof(alert), MSG_NOSIGNAL);
	else
		send(check->inspection.client, reply, strlen(reply), MSG_NOSIGNAL);
}

static void on_release(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct name_check *check = timer->data;
	tell_client(check);
	check->inspection.cut(check->inspection.owner);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct name_check *check = timer->data;
	ev_timer_stop(loop, timer);
	check->is_overdue = true;
	if (check->state == CHECK_AWAITING_SERVER)
		enter(check, CHECK_READING);
	wake(check);
}

static void wait_as_told(struct name_check *check, enum scan_action action)
{
	double seconds = action == SCAN_WAIT_BRIEFLY ? NEXT_BYTE_SECONDS : WHOLE_MESSAGE_SECONDS;
	if (action != SCAN_WAIT_FOR_SERVER)
		check->too_few = inspection_rest(&check->inspection).len;
	else if (!check->has_news && !check->is_overdue)
		enter(check, CHECK_AWAITING_SERVER);
	if (!ev_is_active(&check->deadline) || check->deadline.repeat < WHOLE_MESSAGE_SECONDS)
		timer_restart(loop_of(check), &check->deadline, seconds);
}

/*
 * A client that resolves a name and then dials the address may give that address as its host. It may be a stand-in,
 * or another of the name's addresses than the one that answered.
 */
static bool is_address_of(const struct outbound *outbound, const struct destination *dialled,
                          const struct address *peer, const struct destination *name)
{
	if (name->kind != HOST_ADDRESS)
		return false;
	const struct known_name *known = name_table_find(outbound->names, &name->address);
	return (known && strcmp(known->name, dialled->host) == 0) ||
	       (!address_is_unspecified(peer) && address_equal(&name->address, peer));
}

/* `name` is NULL if the client shows none. */
static bool needs_verdict(const struct outbound *outbound, const struct destination *dialled,
                          const struct address *peer, const struct destination *name)
{
	return outbound->name_checks->checking == NAME_CHECKING_STRICT ||
	       (name && !is_address_of(outbound, dialled, peer, name));
}

static void send_scans(struct name_checks *checks)
{
	for (struct name_check *check; checks->scans < SCANS_AT_ONCE && (check = TAILQ_FIRST(&checks->queue));) {
		TAILQ_REMOVE(&checks->queue, check, queue);
		checks->scans++;
		check->scan.id = slots_add(&checks->unanswered, check);
		check->has_news = false;
		enter(check, CHECK_BEING_SCANNED);
		struct message request = { MSG_SCAN, .scan = check->scan,
			                   .payload = inspection_rest(&check->inspection) };
		channel_send(protocols_link_need(checks->protocols), &request, NULL);
	}
}

static bool inspect(struct inspection *inspection, bool client_has_ended)
{
	struct name_check *check = (struct name_check *)inspection;
	struct name_checks *checks = check->outbound->name_checks;
	check->scan.cannot_wait = client_has_ended || check->is_overdue;
	if (inspection_rest(inspection).len == check->too_few && !check->scan.cannot_wait)
		return true;
	check->too_few = 0;
	enter(check, CHECK_QUEUED);
	TAILQ_INSERT_TAIL(&checks->queue, check, queue);
	send_scans(checks);
	return true;
}

/* What comes while the hello is still held is no answer to it. */
static void see_reply(struct inspection *inspection, struct bytes reply)
{
	struct name_check *check = (struct name_check *)inspection;
	struct scan_request *scan = &check->scan;
	if (check->is_after_hello && (check->state == CHECK_ASKING || inspection->cleared))
		return;
	size_t length = MIN(reply.len, sizeof(scan->reply) - scan->reply_length);
	memcpy(scan->reply + scan->reply_length, reply.at, length);
	scan->reply_length += length;
	check->has_news = true;
	inspection->is_due |= check->state == CHECK_AWAITING_SERVER;
	enter(check, check->state == CHECK_AWAITING_SERVER ? CHECK_READING : check->state);
}

/* `name` is NULL if the client shows none. */
static void act_on(struct name_check *check, const struct scan_result *result, const struct destination *name)
{
	ev_timer_stop(loop_of(check), &check->deadline);
	check->is_overdue = false;
	if (result->action == SCAN_PASS || (result->action != SCAN_UNREADABLE &&
	                                    !needs_verdict(check->outbound, &check->dialled, &check->peer, name))) {
		check->inspection.cleared += result->length;
		return;
	}
	check->claimed = result->length;
	check->claim = name ? name_claim_of(&check->dialled, name)
	                    : name_claim_of_none(&check->dialled, &check->peer, result->reason);
	judge(check);
}

static bool is_possible(const struct scan_result *result, struct destination *name)
{
	if (result->action == SCAN_NAME)
		return destination_of_host(bytes_of(result->name), 0, name);
	return (result->action != SCAN_NAMELESS && result->action != SCAN_UNREADABLE) ||
	       result->reason == REASON_NO_TLS_NAME || result->reason == REASON_PLAIN_HTTP2 ||
	       result->reason == REASON_UNREADABLE_NAME;
}

void name_checks_on_scanned(struct name_checks *checks, const struct scan_result *result)
{
	struct destination name;
	if (!checks->scans || !is_possible(result, &name)) {
		protocols_link_break(checks->protocols);
		return;
	}
	struct name_check *check = slots_find(&checks->unanswered, result->id);
	slots_remove(&checks->unanswered, result->id);
	checks->scans--;
	send_scans(checks);
	if (!check)
		return;
	memcpy(check->scan.state, result->state, sizeof(result->state));
	check->is_tls = result->is_tls;
	check->is_after_hello = result->wants_reply && !check->wants_reply;
	check->wants_reply = result->wants_reply;
	check->inspection.is_over = result->is_over;
	if (!result->wants_reply)
		check->scan.reply_length = 0;
	enter(check, CHECK_READING);
	if (result->action >= SCAN_WAIT)
		wait_as_told(check, result->action);
	else
		act_on(check, result, result->action == SCAN_NAME ? &name : NULL);
	wake(check);
}

static void check_free(struct inspection *inspection)
{
	struct name_check *check = (struct name_check *)inspection;
	struct name_checks *checks = check->outbound->name_checks;
	if (check->state == CHECK_QUEUED)
		TAILQ_REMOVE(&checks->queue, check, queue);
	if (check->state == CHECK_BEING_SCANNED)
		slots_remove(&checks->unanswered, check->scan.id);
	if (check->state == CHECK_ASKING) {
		struct verdict verdict;
		reach_verdict(check, &check->claim, &verdict);
		deny(check, &verdict, NULL);
	}
	ev_timer_stop(loop_of(check), &check->deadline);
	ev_timer_stop(loop_of(check), &check->release);
	events_stop_waiting(check->outbound->events, check->receipt);
	LIST_REMOVE(check, link);
	free(check);
}

/* A connection to a server inside the jail has no verdict. */
static bool applies_to(const struct attempt *attempt)
{
	return attempt->verdict.action == VERDICT_ALLOW && attempt->verdict.to.kind == HOST_NAME &&
	       name_checking_covers(attempt->outbound->name_checks->checking, attempt->verdict.to.port);
}

static struct address find_peer(const struct verdict *verdict, int server)
{
	union socket_address raw = { 0 };
	socklen_t length = sizeof(raw);
	struct endpoint peer;
	if (!verdict->upstream && getpeername(server, &raw.any, &length) == 0 &&
	    endpoint_from_socket_address(&raw, length, &peer))
		return peer.address;
	return verdict->addresses.count ? verdict->addresses.items[0] : (struct address){ 0 };
}

void name_checks_init(struct name_checks *checks, enum name_checking checking, struct protocols_link *protocols)
{
	checks->checking = checking;
	checks->protocols = protocols;
	TAILQ_INIT(&checks->queue);
}

/* NULL if memory ran out. */
static struct inspection *check_new(const struct attempt *attempt)
{
	static const struct inspector inspector = { SCAN_HELD_MAX, 0, inspect, see_reply, check_free };
	struct name_check *check = malloc(sizeof(*check));
	if (!check)
		return NULL;
	*check = (struct name_check){ .inspection = { &inspector },
		                      .outbound = attempt->outbound,
		                      .route = attempt->route,
		                      .caller = attempt->caller,
		                      .dialled = attempt->verdict.to,
		                      .peer = find_peer(&attempt->verdict, attempt->fd),
		                      .ask = { attempt->outbound->asking, on_decided, check } };
	ev_init(&check->deadline, on_deadline);
	ev_init(&check->release, on_release);
	check->deadline.data = check->release.data = check;
	LIST_INSERT_HEAD(&attempt->outbound->name_checks->all, check, link);
	return &check->inspection;
}

void name_check_start_relay(struct relays *relays, int *inner, struct attempt *attempt, bool was_lent)
{
	struct relay_options options = { &attempt->permit, .outer_is_lent = was_lent };
	if (applies_to(attempt) && !(options.inspection = check_new(attempt)))
		fd_reset(inner);
	else
		relay_start(relays, inner, &attempt->fd, options);
}

bool name_check_host_field(struct attempt *attempt, const struct destination *name)
{
	const struct outbound *outbound = attempt->outbound;
	const struct destination *dialled = &attempt->verdict.to;
	if (!applies_to(attempt) || strcmp(name->host, dialled->host) == 0)
		return true;
	struct address peer = find_peer(&attempt->verdict, attempt->fd);
	if (!needs_verdict(outbound, dialled, &peer, name))
		return true;
	struct name_claim claim = name_claim_of(dialled, name);
	struct verdict verdict;
	name_verdict_reach(outbound->policy, outbound->facts.search_list, dialled, &claim, &verdict);
	if (verdict.action != VERDICT_ALLOW) {
		attempt_overrule(attempt, &verdict);
		return false;
	}
	struct event event = verdict_event(&verdict, &attempt->request);
	event.route = attempt->route;
	event.caller = attempt->caller;
	event.outcome = OUTCOME_ALLOW;
	if (verdict.reason == REASON_LEARNED)
		events_send(outbound->events, &event);
	return true;
}

static bool still_holds(const struct name_check *check)
{
	if (!check->granted.to.port)
		return true;
	struct verdict verdict;
	reach_verdict(check, &check->granted, &verdict);
	return !check->has_forgotten_grants &&
	       (verdict.action == VERDICT_ALLOW || (check->is_granted_once && lacks_only_a_rule(&verdict)));
}

void name_checks_review(struct name_checks *checks)
{
	for (struct name_check *check = LIST_FIRST(&checks->all), *next; check; check = next) {
		next = LIST_NEXT(check, link);
		if (!still_holds(check))
			check->inspection.cut(check->inspection.owner);
	}
}
