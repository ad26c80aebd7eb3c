#include "nsbridge/clients.h"

#include "common/fd.h"
#include "nsbridge/idle_origins.h"
#include "nsbridge/name_check.h"
#include "nsbridge/outbound/upstream_guard.h"
#include "policy/explain.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

struct client {
	struct clients *clients;
	struct id_entry entry;
	struct connection connection;
	struct identity caller;
	int fd;
	struct idle_origins idle_origins;
	bool is_refused; /* so whatever else it has sent will be thrown away */

	/* Of its latest request. */
	struct destination to, host_field; /* the second has port 0 if there is none */
	struct attempt *attempt;           /* or NULL */
	bool is_reusing, is_answered;
	struct opened opened;
};

static struct channel *protocols_of(const struct client *client)
{
	return &client->clients->protocols->channel;
}

static void client_free(struct client *client)
{
	opened_stop(&client->opened);
	attempt_free(&client->attempt);
	idle_origins_close(&client->idle_origins);
	fd_close(&client->fd);
	id_table_remove(&client->clients->by_id, &client->entry);
	connections_remove(client->clients->connections, &client->connection);
	free(client);
}

static void cut(void *owner)
{
	struct client *client = owner;
	channel_send(protocols_of(client), &(struct message){ MSG_CLIENT_CUT, .of_client = { client->entry.id } },
	             NULL);
	fd_disconnect(&client->fd, true);
	client_free(client);
}

static void give_up(void *owner)
{
	struct client *client = owner;
	if (client->attempt && client->connection.has_nothing_left)
		fd_disconnect(&client->attempt->fd, false);
	cut(client);
}

/* The protocols process ends the others, once they have delivered what they can. */
static void on_drain(void *owner)
{
	struct client *client = owner;
	opened_answer_refusals(&client->opened);
	if (client->clients->connections->abandoning || (client->attempt && client->attempt->outcome == OUTCOME_DENY))
		cut(client);
}

static void on_closed(void *owner)
{
	struct client *client = owner;
	int unread = 0;
	ioctl(client->fd, SIOCINQ, &unread);
	if (client->is_refused || (!unread && (!client->attempt || client->is_answered)))
		connections_note_nothing_left(client->clients->connections, &client->connection);
	channel_send(protocols_of(client), &(struct message){ MSG_CLIENT_CLOSED, .of_client = { client->entry.id } },
	             NULL);
}

/* Tells the protocols process of it. Returns NULL, and resets the socket, if memory ran out. */
static struct client *client_new(struct clients *clients, struct new_client told, const struct identity *caller,
                                 int *fd)
{
	struct client *client = *fd >= 0 ? calloc(1, sizeof(*client)) : NULL;
	if (!client || !id_table_add(&clients->by_id, &client->entry, 0, client)) {
		free(client);
		fd_reset(fd);
		return NULL;
	}
	client->clients = clients;
	client->caller = *caller;
	client->is_refused = !told.has_room;
	client->fd = fd_move(fd);
	connections_add(clients->connections, &client->connection, on_drain, client);
	client->connection.client_closed = on_closed;
	client->connection.give_up = give_up;
	connections_watch_client(clients->connections, &client->connection, client->fd, true);
	told.id = client->entry.id;
	channel_send_copy(protocols_link_need(clients->protocols),
	                  &(struct message){ MSG_NEW_CLIENT, .new_client = told }, client->fd);
	return client;
}

void clients_add(struct clients *clients, uint16_t port, const struct identity *caller, int *fd)
{
	struct connections *connections = clients->connections;
	struct channel *protocols = protocols_link_need(clients->protocols);
	struct new_client told = { 0, port, connections_have_room(connections) };
	if (connections->count < connections->limit + TURNED_AWAY_MAX)
		client_new(clients, told, caller, fd);
	else if (!protocols->backlog_bytes) /* where it would take up a descriptor */
		channel_send(protocols, &(struct message){ MSG_NEW_CLIENT, .new_client = told }, fd);
	fd_reset(fd);
}

static const char *explain(const struct attempt *attempt, char *out, size_t size)
{
	struct event event = attempt_event(attempt);
	char subject[RULE_TEXT_MAX], advice[ADVICE_MAX];
	explain_subject(&event, subject);
	if (attempt->outcome == OUTCOME_DENY)
		snprintf(out, size, "denied %s; %s", subject,
		         explain_denial(&event, attempt->outbound->policy, advice));
	else
		snprintf(out, size, "%s is down, not denied: %s", subject,
		         attempt->trouble ?: strerror(attempt->error));
	return out;
}

static void answer_no(struct client *client)
{
	const struct attempt *attempt = client->attempt;
	char text[RULE_TEXT_MAX + ADVICE_MAX + sizeof("denied ; ")];
	struct reach_result result = { client->entry.id, attempt->outcome, attempt->error,
		                       explain(attempt, text, sizeof(text)) };
	channel_send(protocols_of(client), &(struct message){ MSG_REACHED, .reached = result }, NULL);
	client->is_refused = true;
	attempt_free(&client->attempt);
}

static void answer_yes(struct client *client, bool opens)
{
	const struct attempt *attempt = client->attempt;
	bool is_plain_http = attempt->route == ROUTE_HTTP;
	char target[UPSTREAM_TARGET_MAX] = "";
	if (is_plain_http && attempt->verdict.upstream)
		upstream_guard_target(&attempt->verdict.to, target);
	struct reach_result result = { client->entry.id, OUTCOME_ALLOW, .upstream_target = target,
		                       .is_reused = client->is_reusing, .is_opened = opens };
	if (opens)
		opened_start(&client->opened, &client->clients->opened, attempt, protocols_of(client),
		             client->entry.id);
	client->is_answered = true;
	channel_send_copy(protocols_of(client), &(struct message){ MSG_REACHED, .reached = result },
	                  is_plain_http || opens ? attempt->fd : -1);
}

static void on_attempted(void *owner)
{
	struct client *client = owner;
	struct attempt *attempt = client->attempt;
	bool is_plain_http = attempt->outcome == OUTCOME_ALLOW && attempt->route == ROUTE_HTTP;
	if (is_plain_http && client->host_field.port && !name_check_host_field(attempt, &client->host_field))
		return;
	if (is_plain_http && attempt->verdict.upstream && !client->is_reusing) {
		attempt->fd = upstream_guard_start(client->clients->relays, attempt);
		if (attempt->fd < 0) {
			attempt->outcome = OUTCOME_DOWN;
			attempt->error = -attempt->fd;
		}
	}
	if (attempt->outcome == OUTCOME_ALLOW)
		answer_yes(client, is_plain_http && opened_is_needed(attempt));
	else
		answer_no(client);
}

static void own(struct client *client, struct attempt *attempt)
{
	client->attempt = attempt;
	attempt->done = on_attempted;
	attempt->dialling = NULL;
	attempt->revoked = cut;
	attempt->owner = client;
}

void clients_join(struct clients *clients, int *inner, struct attempt **attempt)
{
	if (!opened_is_needed(*attempt)) {
		name_check_start_relay(clients->relays, inner, *attempt, false);
		return;
	}
	struct client *client =
	        client_new(clients, (struct new_client){ .has_room = true }, &(*attempt)->caller, inner);
	if (!client)
		return;
	relay_use_reno(client->fd);
	own(client, *attempt);
	*attempt = NULL;
	answer_yes(client, true);
}

void clients_review(struct clients *clients, const struct ruleset *taken)
{
	for (struct opened *opened = LIST_FIRST(&clients->opened), *next; opened; opened = next) {
		next = LIST_NEXT(opened, link);
		if (!opened_outlasts(opened, taken))
			cut(opened->attempt->owner);
	}
}

/* upstream_guard.h lets only a connection's first request switch protocols. */
static bool reuse(struct client *client, bool may_switch)
{
	struct attempt *kept = idle_origins_take(&client->idle_origins, &client->to);
	if (!kept)
		return false;
	own(client, kept);
	if (!(may_switch && kept->verdict.upstream) && attempt_repeat(kept, &client->to))
		return true;
	fd_disconnect(&kept->fd, false);
	attempt_free(&client->attempt);
	return false;
}

static bool read_request(struct client *client, const struct reach_request *request)
{
	client->host_field.port = 0;
	return (request->route == ROUTE_CONNECT || request->route == ROUTE_HTTP || request->route == ROUTE_SOCKS) &&
	       request->port && destination_of_host(bytes_of(request->host), request->port, &client->to) &&
	       (!request->host_field[0] ||
	        destination_of_host(bytes_of(request->host_field), request->port, &client->host_field));
}

void clients_on_reach(struct clients *clients, const struct reach_request *request)
{
	struct client *client = id_table_find(&clients->by_id, request->client);
	if (!client)
		return;
	if (client->attempt || !read_request(client, request)) {
		protocols_link_break(clients->protocols);
		return;
	}
	client->is_answered = false;
	client->is_reusing = request->route == ROUTE_HTTP && reuse(client, request->may_switch);
	if (client->is_reusing)
		return;
	struct attempt *attempt = malloc(sizeof(*attempt));
	if (!attempt) {
		cut(client);
		return;
	}
	attempt_prepare(attempt, clients->outbound, request->route, &client->caller, NULL, NULL);
	own(client, attempt);
	attempt_start(attempt, &client->to);
}

/* NULL if the client is gone, or has no far end, which the protocols process should know. */
static struct client *find_connected(struct clients *clients, uint64_t id)
{
	struct client *client = id_table_find(&clients->by_id, id);
	if (!client || (client->attempt && client->is_answered))
		return client;
	protocols_link_break(clients->protocols);
	return NULL;
}

void clients_on_release(struct clients *clients, const struct far_end_release *release)
{
	struct client *client = find_connected(clients, release->client);
	if (!client)
		return;
	opened_stop(&client->opened);
	if (release->keep_seconds && client->attempt->route == ROUTE_HTTP)
		idle_origins_keep(&client->idle_origins, clients->connections, &client->to,
		                  MIN(release->keep_seconds, IDLE_SECONDS), &client->attempt);
	if (client->attempt)
		fd_disconnect(&client->attempt->fd, release->resets);
	attempt_free(&client->attempt);
}

void clients_on_tunnel(struct clients *clients, uint64_t id)
{
	struct client *client = find_connected(clients, id);
	if (!client)
		return;
	if (client->opened.state == OPENED_NOT && client->attempt->route != ROUTE_HTTP)
		clients_join(clients, &client->fd, &client->attempt);
	else if (client->opened.state == OPENED_NOT || client->opened.state == OPENED_PASSED)
		name_check_start_relay(clients->relays, &client->fd, client->attempt, true);
	client_free(client);
}

void clients_on_done(struct clients *clients, uint64_t id)
{
	struct client *client = id_table_find(&clients->by_id, id);
	if (client)
		client_free(client);
}

void clients_on_trouble(struct clients *clients, const struct trouble_report *report)
{
	const struct client *client = id_table_find(&clients->by_id, report->client);
	struct notices *notices = clients->outbound->notices;
	char text[256];
	if (client && report->trouble == TROUBLE_HTTPS_WITHOUT_CONNECT) {
		snprintf(
		        text, sizeof(text),
		        "%s sent an https:// URL to the proxy without CONNECT; such a client works without --proxy-env",
		        client->caller.program);
		notices_tell(notices, NOTICE_HTTPS_WITHOUT_CONNECT, text);
	} else if (report->trouble == TROUBLE_STALLED_UPLOAD) {
		connections_tell_of_stall(clients->connections);
	} else if (report->trouble == TROUBLE_LATE_DIAL) {
		notices_tell(notices, NOTICE_UNDELIVERED,
		             "a server did not take a request in time, so not all that the command sent was delivered");
	} else if (client && report->trouble != TROUBLE_UPSTREAM_STATUS) {
		opened_on_trouble(&client->opened, report);
	} else if (client && client->attempt && client->attempt->verdict.upstream) {
		upstream_tell_refusal(notices, &client->attempt->verdict.to, report->status);
	}
}

void clients_on_greeting(struct clients *clients, const struct greeting *greeting)
{
	struct client *client = find_connected(clients, greeting->client);
	if (client && !opened_on_greeting(&client->opened, greeting))
		protocols_link_break(clients->protocols);
}

void clients_on_request(struct clients *clients, const struct request_question *question)
{
	struct client *client = find_connected(clients, question->client);
	if (client && !opened_on_request(&client->opened, question))
		protocols_link_break(clients->protocols);
}
