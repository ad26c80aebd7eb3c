#include "nsbridge/opened.h"

#include "policy/explain.h"

#include <openssl/x509.h>
#include <stdio.h>
#include <string.h>

struct refusal {
	LIST_ENTRY(refusal) link;
	struct opened *opened;
	int32_t stream;
	uint32_t receipt;
	ev_timer release;
	char explanation[EXPLANATION_MAX];
};

static bool is_dialled(const struct attempt *attempt, const struct destination *to)
{
	return strcmp(to->host, attempt->verdict.to.host) == 0;
}

static struct request_site site_of(const struct attempt *attempt, const struct destination *to)
{
	struct request_site site = verdict_site(&attempt->verdict, &attempt->request, &attempt->outbound->facts);
	return is_dialled(attempt, to) ? site : (struct request_site){ to, .addresses = site.addresses };
}

static bool has_rules(const struct attempt *attempt, const struct destination *to)
{
	struct request_site site = site_of(attempt, to);
	return request_rules_apply(attempt->outbound->policy, &site);
}

/* Another name for localhost gets the secrets of both. */
static uint64_t secrets_of(const struct attempt *attempt, const struct destination *to)
{
	const struct destination *dialled = &attempt->verdict.to;
	const struct secrets *secrets = attempt->outbound->secrets;
	return secrets_for(secrets, to) | (dialled->kind == HOST_LOCALHOST ? secrets_for(secrets, dialled) : 0);
}

static bool needs_opening(const struct attempt *attempt, const struct destination *to)
{
	return secrets_of(attempt, to) || has_rules(attempt, to);
}

static bool has_neighbour_to_open(const struct attempt *attempt, const struct address *address)
{
	const struct hosts_entry *entry = NULL;
	struct destination name;
	for (int seen = 0;
	     seen < NEIGHBOURS_MAX && (entry = hosts_next_at(attempt->outbound->facts.hosts, address, entry)); seen++)
		if (destination_of_host(entry->name, attempt->verdict.to.port, &name) && needs_opening(attempt, &name))
			return true;
	return false;
}

/* A server inside the jail has no verdict, and must never get a secret. */
bool opened_is_needed(const struct attempt *attempt)
{
	const struct verdict *verdict = &attempt->verdict;
	const struct outbound *outbound = attempt->outbound;
	if (verdict->action != VERDICT_ALLOW ||
	    !(outbound->secrets->count || policy_has_request_rules(outbound->policy)))
		return false;
	for (size_t i = 0; i < verdict->addresses.count; i++)
		if (has_neighbour_to_open(attempt, &verdict->addresses.items[i]))
			return true;
	return needs_opening(attempt, &verdict->to);
}

void opened_start(struct opened *opened, struct opened_list *all, const struct attempt *attempt,
                  struct channel *protocols, uint64_t client)
{
	*opened = (struct opened){ .state = OPENED_UNSEEN, attempt, protocols, client, attempt->verdict.to };
	LIST_INSERT_HEAD(all, opened, link);
}

static void refusal_free(struct refusal *refusal)
{
	const struct outbound *outbound = refusal->opened->attempt->outbound;
	ev_timer_stop(outbound->dialler->loop, &refusal->release);
	events_stop_waiting(outbound->events, refusal->receipt);
	refusal->opened->refusal_count--;
	LIST_REMOVE(refusal, link);
	free(refusal);
}

/* `refusal` is NULL if it is allowed. */
static void answer(const struct opened *opened, int32_t stream, const char *refusal)
{
	channel_send(opened->protocols,
	             &(struct message){ MSG_JUDGED, .judged = { opened->client, stream, !refusal, refusal } }, NULL);
}

static void on_printed(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct refusal *refusal = timer->data;
	answer(refusal->opened, refusal->stream, refusal->explanation);
	refusal_free(refusal);
}

void opened_answer_refusals(struct opened *opened)
{
	for (struct refusal *refusal = LIST_FIRST(&opened->refusals), *next; refusal; refusal = next) {
		next = LIST_NEXT(refusal, link);
		on_printed(NULL, &refusal->release, EV_TIMER);
	}
}

void opened_stop(struct opened *opened)
{
	if (opened->state == OPENED_NOT)
		return;
	opened_answer_refusals(opened);
	LIST_REMOVE(opened, link);
	opened->state = OPENED_NOT;
}

static struct event event_of(const struct opened *opened, const char *host, const struct ruling *ruling)
{
	return (struct event){ .outcome = ruling->allowed ? OUTCOME_ALLOW : OUTCOME_DENY,
		               .route = opened->attempt->route,
		               .reason = ruling->reason,
		               .caller = opened->attempt->caller,
		               .subject = host,
		               .port = opened->to.port,
		               .rule = ruling->rule ? ruling->rule->text : "",
		               .is_quiet = policy_is_quiet(opened->attempt->outbound->policy, ruling) };
}

/* The client hears of it once the line is printed. One that floods the bridge with refusals does not wait for that. */
static void refuse(struct opened *opened, int32_t stream, const struct event *event)
{
	const struct outbound *outbound = opened->attempt->outbound;
	struct refusal *refusal = opened->refusal_count < STREAMS_MAX ? malloc(sizeof(*refusal)) : NULL;
	if (!refusal) {
		events_send_denial(outbound->events, event, NULL);
		answer(opened, stream, "denied");
		return;
	}
	*refusal = (struct refusal){ .opened = opened, .stream = stream };
	char subject[RULE_TEXT_MAX], advice[ADVICE_MAX];
	snprintf(refusal->explanation, sizeof(refusal->explanation), "denied %.*s; %.*s", EXPLANATION_MAX / 3,
	         explain_subject(event, subject), EXPLANATION_MAX / 2, explain_denial(event, outbound->policy, advice));
	ev_init(&refusal->release, on_printed);
	refusal->release.data = refusal;
	LIST_INSERT_HEAD(&opened->refusals, refusal, link);
	opened->refusal_count++;
	refusal->receipt = events_send_denial(outbound->events, event, &refusal->release);
}

/* An address that is allowed is so by any name that is not denied. */
static bool is_allowed_neighbour(const struct attempt *attempt, const struct destination *name)
{
	struct ruling ruling = policy_judge(attempt->outbound->policy, name, false);
	struct address_list listed = { 0 };
	hosts_find(attempt->outbound->facts.hosts, name->host, &listed);
	bool is_neighbour = false;
	for (size_t i = 0; i < listed.count; i++)
		is_neighbour |= address_list_has(&attempt->verdict.addresses, &listed.items[i]);
	return is_neighbour && (ruling.allowed || (attempt->verdict.to.kind != HOST_NAME && !ruling.rule));
}

/* A port that a secret names speaks HTTP, and a lenient server may take any first bytes for a request. */
static uint64_t secrets_after(const struct opened *opened, enum greeting_kind greeting)
{
	struct destination on_any_port = opened->to;
	on_any_port.port = 0;
	uint64_t secrets = secrets_of(opened->attempt, &opened->to);
	return greeting == GREETING_OTHER ? secrets & ~secrets_for(opened->attempt->outbound->secrets, &on_any_port)
	                                  : secrets;
}

bool opened_on_greeting(struct opened *opened, const struct greeting *greeting)
{
	const struct attempt *attempt = opened->attempt;
	struct destination named = opened->to;
	if (opened->state != OPENED_UNSEEN ||
	    (greeting->name[0] && !destination_of_host(bytes_of(greeting->name), opened->to.port, &named)))
		return false;
	if (!is_dialled(attempt, &named) && is_allowed_neighbour(attempt, &named))
		opened->to = named;
	opened->is_judged = has_rules(attempt, &opened->to);
	bool is_local = attempt->verdict.to.kind == HOST_LOCALHOST, is_tls = greeting->kind == GREETING_TLS;
	uint64_t secrets = secrets_after(opened, greeting->kind);
	bool passes =
	        ((!opened->is_judged && !secrets) || greeting->kind == GREETING_NONE) && attempt->route != ROUTE_HTTP;
	bool names_another = is_tls && strcmp(named.host, opened->to.host) != 0;
	if (!passes && (names_another || (opened->is_judged && greeting->kind > GREETING_HTTP))) {
		struct ruling ruling = { .reason = names_another ? REASON_OTHER_SERVER : REASON_NOT_HTTP };
		struct event event = event_of(opened, named.host, &ruling);
		refuse(opened, 0, &event);
		return true;
	}
	opened->state = passes ? OPENED_PASSED : OPENED_READ;
	char room[ADDRESS_TEXT_MAX];
	struct opening_plan plan = { opened->client,    passes,  destination_host_text(&opened->to, room),
		                     opened->is_judged, secrets, .gets_secrets = is_tls || is_local };
	channel_send(opened->protocols, &(struct message){ MSG_OPEN, .open = plan }, NULL);
	return true;
}

bool opened_on_request(struct opened *opened, const struct request_question *question)
{
	struct destination named = opened->to;
	if (opened->state != OPENED_READ ||
	    (question->other_host[0] && !destination_of_host(bytes_of(question->other_host), opened->to.port, &named)))
		return false;
	const struct outbound *outbound = opened->attempt->outbound;
	struct request_site site = site_of(opened->attempt, &opened->to);
	struct ruling ruling = question->other_host[0] ? (struct ruling){ .reason = REASON_OTHER_SERVER }
	                                               : request_judge(outbound->policy, &site, &question->request);
	struct event event = event_of(opened, named.host, &ruling);
	memcpy(event.method, question->method, sizeof(event.method));
	event.target = question->target;
	if (ruling.allowed && !ruling.rule && ruling.reason != REASON_LEARNED) /* the rule for the host does */
		event.rule = opened->attempt->verdict.rule;
	if (ruling.allowed) {
		answer(opened, question->stream, NULL);
		events_send(outbound->events, &event);
	} else {
		refuse(opened, question->stream, &event);
	}
	return true;
}

void opened_on_trouble(const struct opened *opened, const struct trouble_report *report)
{
	if (opened->state != OPENED_READ)
		return;
	const char *host = opened->to.host, *program = opened->attempt->caller.program;
	const char *purpose = opened->is_judged ? "its request rules" : "its secret";
	char text[1024];
	if (report->trouble == TROUBLE_BAD_CERTIFICATE)
		snprintf(text, sizeof(text),
		         "the certificate of %s is not valid (%s), so nothing was sent there; to trust another root, "
		         "start jaild with NODE_EXTRA_CA_CERTS or SSL_CERT_FILE naming it",
		         host, X509_verify_cert_error_string(report->status));
	else if (report->trouble == TROUBLE_SERVER_TLS)
		snprintf(text, sizeof(text),
		         "TLS to %s, which jaild opens for %s, has failed; jaild needs TLS 1.2 or later, and has no "
		         "client certificate",
		         host, purpose);
	else if (report->trouble == TROUBLE_DISTRUST)
		snprintf(text, sizeof(text),
		         "%s left %s before its first request; if it pins its roots, it does not trust the jail's "
		         "authority, "
		         "with which jaild opens that host for %s, and needs the file in $JAILD_CA_FILE",
		         program, host, purpose);
	else if (report->trouble == TROUBLE_MISPLACED_STAND_IN)
		snprintf(text, sizeof(text),
		         "%s sent %s a stand-in, which stayed one: a secret goes only over TLS, and only into the "
		         "fields that "
		         "jaild-secrets(7) lists",
		         program, host);
	else if (report->trouble == TROUBLE_LATE_REQUEST)
		snprintf(text, sizeof(text),
		         "the connection of %s to %s, which jaild opens for its secret, was cut: it turned to HTTP or "
		         "TLS "
		         "only after a pause",
		         program, host);
	else
		snprintf(text, sizeof(text),
		         "a response from %s was withheld: jaild could not search it for the secret, as it is "
		         "compressed "
		         "with other than gzip or deflate, or is damaged or a part",
		         host);
	notices_tell_about(opened->attempt->outbound->notices, NOTICE_OPENED, text, text);
}

/* The bridge does not know which requests are under way, so a rule that is taken from the host cuts them all. */
bool opened_outlasts(const struct opened *opened, const struct ruleset *taken)
{
	const struct attempt *attempt = opened->attempt;
	struct request_site site = site_of(attempt, &opened->to);
	if (opened->state == OPENED_UNSEEN)
		return true;
	if (!is_dialled(attempt, &opened->to) && !is_allowed_neighbour(attempt, &opened->to))
		return false;
	return opened->is_judged ? !taken || !request_rules_apply_from(taken, &site) : !has_rules(attempt, &opened->to);
}
