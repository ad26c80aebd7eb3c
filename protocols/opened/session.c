#include "protocols/opened/session.h"

#include "common/fd.h"
#include "protocols/http/http_rewrite.h"
#include "protocols/names/client_hello.h"
#include "protocols/names/opening.h"
#include "protocols/names/request_host.h"
#include "protocols/opened/handshake.h"
#include "protocols/opened/http1.h"
#include "protocols/opened/http2.h"

#include <errno.h>
#include <nghttp2/nghttp2.h>

static const double NEXT_BYTE_SECONDS = 1;  /* for what only starts like a hello or a request */
static const double HANDSHAKE_SECONDS = 60; /* for a whole hello or head, and again for both handshakes */

struct session {
	struct passage passage;
	struct buffered_socket origin;
	enum {
		SESSION_LISTENING,
		SESSION_AWAITING_PLAN,
		SESSION_SHAKING_HANDS,
		SESSION_SPEAKING,
	} state;
	ev_timer deadline;
	size_t seen;          /* of the client's first bytes */
	bool has_heard_http2; /* from the server, which then need not wait for the client */
	bool is_tls, is_http2, awaits_first_word;
	struct handshake handshake;
	const struct dialect *dialect;
	void *speaker; /* the dialect's state */
};

static struct ev_loop *loop_of(const struct session *session)
{
	return session->passage.owner->clients->loop->ev;
}

/* An origin that has not been released is reset by the bridge. */
void session_free(struct client *client)
{
	struct session *session = client->session;
	if (!session)
		return;
	client->session = NULL;
	ev_timer_stop(loop_of(session), &session->deadline);
	if (session->speaker)
		session->dialect->free(session->speaker);
	wire_free(&session->passage.client);
	wire_free(&session->passage.server);
	buffered_close(&session->origin, true);
	free(session);
}

static void finish(struct session *session, bool resets_server, bool resets_client)
{
	struct client *client = session->passage.owner;
	client_release_far_end(client, &session->origin, resets_server, 0);
	session_free(client);
	if (resets_client)
		client_free(client, true);
	else
		client_enter(client, CLIENT_CLOSING);
}

static void greet(struct session *session, enum greeting_kind kind, const struct destination *name)
{
	struct client *client = session->passage.owner;
	char room[ADDRESS_TEXT_MAX];
	struct greeting greeting = { client->entry.id, kind, name ? destination_host_text(name, room) : "" };
	channel_send(client->clients->bridge, &(struct message){ MSG_GREETED, .greeted = greeting }, NULL);
	if (session->seen)
		fd_set_option(client->socket.fd, SOL_SOCKET, SO_RCVLOWAT, 1);
	ev_timer_stop(loop_of(session), &session->deadline);
	buffered_watch(&client->socket, false, false);
	buffered_watch(&session->origin, false, false);
	session->is_tls = kind == GREETING_TLS;
	session->state = SESSION_AWAITING_PLAN;
}

/* Returns false if more bytes are needed. What cannot be parsed is opened all the same, and then refused. */
static bool greet_with(struct session *session, struct bytes first, enum opening_kind kind, bool is_all)
{
	static const enum greeting_kind greetings[] = {
		[OPENING_UNDECIDED] = GREETING_UNDECIDED,
		[OPENING_LIKELY] = GREETING_UNDECIDED,
		[OPENING_TLS] = GREETING_TLS,
		[OPENING_HTTP] = GREETING_HTTP,
		[OPENING_OTHER] = GREETING_OTHER,
	};
	struct client_hello hello = { 0 };
	struct request_host request = { 0 };
	session->is_http2 = bytes_drop_prefix(&(struct bytes){ first.at, first.len }, "PRI * HTTP/");
	enum parse result = kind == OPENING_TLS    ? client_hello_parse(&first, &hello)
	                    : kind == OPENING_HTTP ? request_host_parse(&first, &request)
	                                           : PARSE_NEED_MORE;
	if (result == PARSE_NEED_MORE && kind != OPENING_OTHER && !is_all)
		return false;
	session->passage.is_overdue = kind <= OPENING_LIKELY;
	greet(session, greetings[kind], hello.has_name ? &hello.name : request.has_name ? &request.name : NULL);
	return true;
}

/* Of HTTP's servers only those of version 2 speak first, with a frame of settings. Returns as recv() does. */
static ssize_t listen_to_server(struct session *session)
{
	uint8_t first[4];
	ssize_t seen = recv(session->origin.fd, first, sizeof(first), MSG_PEEK);
	session->has_heard_http2 =
	        seen == sizeof(first) && first[0] == 0 && first[1] == 0 && first[3] == NGHTTP2_SETTINGS;
	return seen;
}

/* A client may stay silent for as long as the server lets it. */
static void listen_to_both(struct session *session, bool is_overdue)
{
	struct client *client = session->passage.owner;
	bool server_is_readable = session->passage.server.is_readable;
	ssize_t from_server = server_is_readable ? listen_to_server(session) : 0;
	uint8_t first[CLIENT_HELLO_MAX];
	ssize_t seen = recv(client->socket.fd, first, sizeof(first), MSG_PEEK);
	bool client_has_reset = seen < 0 && errno != EAGAIN;
	if (client_has_reset || (server_is_readable && from_server <= 0)) {
		finish(session, client_has_reset, from_server < 0);
		return;
	}
	if (seen == 0) {
		greet(session, GREETING_NONE, NULL);
		return;
	}
	struct bytes bytes = { first, seen < 0 ? 0 : (size_t)seen };
	enum opening_kind kind = opening_of(bytes);
	if (kind <= OPENING_LIKELY && from_server > 0 && !session->has_heard_http2)
		kind = OPENING_OTHER;
	/* The socket is readable with nothing new only if the client has ended. */
	bool has_ended = bytes.len && bytes.len == session->seen && session->passage.client.is_readable;
	session->passage.client.is_readable = false;
	if (greet_with(session, bytes, kind, is_overdue || has_ended || bytes.len == sizeof(first)))
		return;
	if ((session->seen = bytes.len)) {
		fd_set_option(client->socket.fd, SOL_SOCKET, SO_RCVLOWAT, (int)bytes.len + 1);
		timer_restart(loop_of(session), &session->deadline,
		              kind <= OPENING_LIKELY ? NEXT_BYTE_SECONDS : HANDSHAKE_SECONDS);
	}
	buffered_watch(&client->socket, true, false);
	buffered_watch(&session->origin, !server_is_readable, false);
}

static void start_speaking(struct session *session)
{
	ev_timer_stop(loop_of(session), &session->deadline);
	session->state = SESSION_SPEAKING;
	session->dialect = session->is_http2 ? &http2 : &http1;
	session->passage.is_over = !(session->speaker = session->dialect->start(&session->passage));
}

static void shake_hands(struct session *session)
{
	enum handshake_result result = handshake_step(&session->handshake);
	session->passage.is_over = result == HANDSHAKE_FAILED;
	if (result != HANDSHAKE_DONE)
		return;
	session->is_http2 = handshake_chose_http2(&session->handshake);
	session->awaits_first_word = true;
	start_speaking(session);
}

static bool speak(struct session *session)
{
	struct passage *passage = &session->passage;
	bool was_open = !passage->server.end;
	bool has_moved = wire_read(&passage->client) | wire_read(&passage->server);
	if (was_open && passage->server.end == WIRE_BROKEN) /* as when it wants a client's certificate */
		client_report(passage->owner, TROUBLE_SERVER_TLS, 0);
	if (session->awaits_first_word && (passage->client.in.len || passage->client.end)) {
		handshake_note_first_word(&session->handshake, passage->client.in.len);
		session->awaits_first_word = false;
	}
	while (!passage->is_over && session->dialect->step(session->speaker))
		has_moved = true;
	return has_moved;
}

/* Returns whether the session has ended. */
static bool try_to_end(struct session *session)
{
	struct passage *passage = &session->passage;
	struct wire *client = &passage->client, *server = &passage->server;
	bool is_gone = client->end == WIRE_RESET || (client->end && client->is_deaf);
	if (passage->is_over) {
		bool resets = server->end == WIRE_RESET;
		if (!resets)
			wire_shut(client, session->speaker && server->end <= WIRE_CLOSED);
		wire_flush(client);
		if (wire_unsent(client) && !client->is_deaf)
			return false;
		finish(session, false, resets);
		return true;
	}
	if (!is_gone || wire_unsent(server) || (session->speaker && session->dialect->has_upload(session->speaker)))
		return false;
	wire_shut(server, client->end == WIRE_CLOSED && session->speaker);
	wire_flush(server);
	finish(session, false, true);
	return true;
}

static void move_all(struct session *session)
{
	struct passage *passage = &session->passage;
	for (bool has_moved = true; has_moved;) {
		has_moved = session->state == SESSION_SPEAKING && !passage->is_over && speak(session);
		bool has_delivered = wire_flush(&passage->server);
		if (has_delivered)
			client_note_progress(passage->owner);
		has_moved |= has_delivered | wire_flush(&passage->client);
	}
}

static void advance(struct session *session)
{
	struct passage *passage = &session->passage;
	if (session->state == SESSION_AWAITING_PLAN)
		return;
	if (session->state == SESSION_LISTENING) {
		listen_to_both(session, false);
		return;
	}
	passage->client.is_deaf |= client_is_deserted(passage->owner);
	if (session->state == SESSION_SHAKING_HANDS && !passage->is_over)
		shake_hands(session);
	/* A client that has had no answer to its hello has sent nothing that could be delivered. */
	bool awaits_server = passage->server.tls && !session->handshake.is_server_ready;
	passage->is_over |= awaits_server && passage->client.is_deaf;
	move_all(session);
	if (try_to_end(session))
		return;
	if (passage->is_undecided && !ev_is_active(&session->deadline))
		timer_restart(loop_of(session), &session->deadline, NEXT_BYTE_SECONDS);
	wire_watch(&passage->client, !passage->is_over && !awaits_server);
	wire_watch(&passage->server, !passage->is_over && (awaits_server || session->state == SESSION_SPEAKING));
}

void session_step(struct client *client)
{
	client->session->passage.client.is_readable = true;
	advance(client->session);
}

static void on_origin_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct session *session = watcher->data;
	session->passage.server.is_readable |= events & EV_READ;
	advance(session);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct session *session = timer->data;
	if (session->state == SESSION_LISTENING) {
		listen_to_both(session, true);
	} else if (session->state == SESSION_SPEAKING) {
		ev_timer_stop(loop, timer);
		session->passage.is_overdue = true;
		advance(session);
	} else {
		finish(session, true, true);
	}
}

/* Returns NULL, and frees the client, if memory or descriptors ran out. */
static struct session *session_new(struct client *client, int *far_end)
{
	struct opener *opener = client->context;
	struct session *session = client->session = *far_end < 0 ? NULL : calloc(1, sizeof(*session));
	if (!session) {
		client_free(client, true);
		return NULL;
	}
	session->passage =
	        (struct passage){ client, { &client->socket }, { &session->origin }, .secrets = opener->secrets };
	session->handshake = (struct handshake){ &opener->authority, &session->passage };
	buffered_open(&session->origin, client->clients->loop, far_end, on_origin_ready, session);
	ev_init(&session->deadline, on_deadline);
	session->deadline.data = session;
	return session;
}

/* The client's next request could be for another host, so this one is its last. */
void session_start_with(struct client *client, const struct http_head *request, const struct http_url *url,
                        const struct reach_result *result, int *far_end)
{
	struct session *session = session_new(client, far_end);
	if (!session)
		return;
	struct http_head last = *request;
	last.closes = true;
	http_rewrite_request(&session->origin, &last, url, result->upstream_target);
	queue_put(&session->passage.client.in, (struct bytes){ session->origin.out, session->origin.out_length });
	buffered_drop_output(&session->origin);
	greet(session, GREETING_HTTP, &url->to);
	buffered_forget(&client->socket);
	client_enter(client, CLIENT_FORWARDING);
}

static struct session *find(struct clients *clients, uint64_t id)
{
	const struct client *client = id_table_find(&clients->by_id, id);
	return client ? client->session : NULL;
}

void sessions_on_plan(struct clients *clients, const struct opening_plan *plan)
{
	struct session *session = find(clients, plan->client);
	if (!session)
		return;
	struct passage *passage = &session->passage;
	struct client *client = passage->owner;
	if (plan->passes) {
		session_free(client);
		client_enter(client, CLIENT_TUNNEL);
		return;
	}
	destination_of_host(bytes_of(plan->host), 0, &passage->to);
	passage->is_judged = plan->is_judged;
	passage->masked = plan->secrets;
	passage->unmasked = plan->gets_secrets ? plan->secrets : 0;
	session->state = SESSION_SHAKING_HANDS;
	timer_restart(loop_of(session), &session->deadline, HANDSHAKE_SECONDS);
	if (!session->is_tls)
		start_speaking(session);
	session_step(client);
}

void sessions_on_judged(struct clients *clients, const struct request_answer *answer)
{
	struct session *session = find(clients, answer->client);
	if (session && !session->speaker) {
		finish(session, true, true);
	} else if (session && !session->passage.is_over) {
		session->dialect->judged(session->speaker, answer);
		advance(session);
	}
}

static void wait_for_far_end(struct client *client)
{
	client_enter(client, CLIENT_WAITING);
}

static void on_reached(struct client *client, const struct reach_result *result, int *far_end)
{
	if (session_new(client, far_end))
		client_enter(client, CLIENT_FORWARDING);
}

const struct service opened_service = {
	sizeof(struct client), wait_for_far_end, on_reached, .forward = session_step, .release = session_free,
};
