/*
 * One plain HTTP request and its response. Each request has its own connection to the origin and is followed to its
 * last byte, so what the client sends next can never reach that host.
 */
#include "common/fd.h"
#include "nsbridge/http_service.h"

#include <errno.h>

enum {
	PUMP_SIZE = 128 * 1024
};

enum pump {
	PUMP_OVER,
	PUMP_WANTS_INPUT,
	PUMP_WANTS_ROOM,
	PUMP_SOURCE_ENDED,
	PUMP_SOURCE_FAILED,
	PUMP_SINK_FAILED,
	PUMP_INVALID,
};

static enum pump after_sink_error(int error)
{
	return error == EAGAIN ? PUMP_WANTS_ROOM : PUMP_SINK_FAILED;
}

/* Takes from the source only what the sink has taken, so nothing is held here. */
static enum pump pump(struct client *client, struct body *body, struct peer *source, struct peer *sink)
{
	static uint8_t buffer[PUMP_SIZE];
	int result = peer_flush(sink);
	if (result < 0)
		return after_sink_error(-result);
	if (body->state == BODY_OVER)
		return PUMP_OVER;
	ssize_t seen = recv(source->fd, buffer, sizeof(buffer), MSG_PEEK);
	if (seen <= 0)
		return seen == 0 ? PUMP_SOURCE_ENDED : errno == EAGAIN ? PUMP_WANTS_INPUT : PUMP_SOURCE_FAILED;
	struct body trial = *body;
	ssize_t wanted = body_advance(&trial, (struct bytes){ buffer, (size_t)seen });
	if (wanted < 0)
		return PUMP_INVALID;
	ssize_t sent = send(sink->fd, buffer, (size_t)wanted, MSG_NOSIGNAL);
	if (sent < 0)
		return after_sink_error(errno);
	body_advance(body, (struct bytes){ buffer, (size_t)sent });
	if (recv(source->fd, buffer, (size_t)sent, MSG_TRUNC) != sent)
		return PUMP_SOURCE_FAILED;
	client_note_progress(client);
	return body->state == BODY_OVER ? PUMP_OVER : sent < wanted ? PUMP_WANTS_ROOM : PUMP_WANTS_INPUT;
}

/* Copies a head's fields, but for those that are about one hop, and `also`. */
static void put_fields(struct peer *peer, const struct http_head *head, const char *also)
{
	static const char *const about_the_hop[] = { "Keep-Alive", "Proxy-Connection", "Proxy-Authorization" };
	struct bytes rest = head->fields;
	for (struct http_field field; http_next_field(&rest, &field);) {
		bool is_dropped = bytes_is(field.name, also) || (!head->upgrades && bytes_is(field.name, "Connection"));
		for (size_t i = 0; i < COUNT(about_the_hop); i++)
			is_dropped |= bytes_is(field.name, about_the_hop[i]);
		if (!is_dropped)
			peer_printf(peer, "%.*s:%.*s\r\n", BYTES_ARGS(field.name), BYTES_ARGS(field.value));
	}
}

void exchange_start(struct http_client *http)
{
	struct client *client = &http->client;
	const struct http_head *request = &http->request;
	const struct attempt *attempt = &client->attempt;
	struct bytes path = http->url.path;
	char judged[DESTINATION_TEXT_MAX];
	struct bytes authority =
	        bytes_of(host_port_format(attempt->destination.host, attempt->destination.port, judged));
	bytes_drop_suffix(&authority, ":80");

	peer_open(&http->origin, client->hub->loop, &client->attempt.fd, client_on_ready, client);
	peer_printf(&http->origin, "%.*s ", BYTES_ARGS(request->method));
	if (attempt->parent)
		peer_printf(&http->origin, "http://%.*s", BYTES_ARGS(authority));
	/* Host is the URL's, or a server with several names could be asked for one that was not judged. */
	peer_printf(&http->origin, "%s%.*s HTTP/1.%d\r\nHost: %.*s\r\n", path.len && path.at[0] == '/' ? "" : "/",
	            BYTES_ARGS(path), !request->is_1_0, BYTES_ARGS(http->url.authority));
	put_fields(&http->origin, request, "Host");
	peer_printf(&http->origin, "%s%s\r\n", attempt->parent ? attempt->parent->authorization : "",
	            request->upgrades ? "" : "Connection: close\r\n");

	http->upload = request->body;
	http->may_upgrade = request->upgrades;
	http->closes = request->closes;
	http->has_response = http->upload_has_failed = http->is_quiet = false;
	peer_forget(&client->peer);
	client_enter(client, CLIENT_EXCHANGING);
}

static void finish(struct http_client *http, enum client_phase next)
{
	fd_close(&(int){ peer_release(&http->origin) });
	client_enter(&http->client, next);
}

static void put_response(struct http_client *http, const struct http_head *head)
{
	struct peer *peer = &http->client.peer;
	if (head->status >= 200) {
		bool has_body = !http->is_head && head->status != 204 && head->status != 304;
		http->has_response = true;
		http->download = has_body ? head->body : body_of_length(0);
		http->closes |= http->download.state == BODY_ENDLESS || http->upload.state != BODY_OVER || head->is_1_0;
	}
	peer_printf(peer, "%.*s\r\n", BYTES_ARGS(head->first_line));
	put_fields(peer, head, http->has_response ? "Connection" : "Host");
	peer_printf(peer, "%s\r\n", http->has_response && http->closes ? "Connection: close\r\n" : "");
}

/* Returns false if the exchange has ended. */
static bool read_response(struct http_client *http)
{
	struct client *client = &http->client;
	struct http_head head;
	int result = peer_gather(&http->origin, HTTP_HEAD_MAX, http_parse_response, &head);
	if (result == -EAGAIN)
		return true;
	const char *trouble = NULL;
	if (result < 0)
		trouble = result == -EPIPE ? "the server closed the connection without an answer"
		                           : "the server's answer is not HTTP/1, or its head is too large";
	else if (head.status == PROXY_AUTHENTICATION_REQUIRED && client->attempt.parent)
		trouble = hub_notice(client->hub, NOTICE_PARENT, PARENT_WANTS_CREDENTIALS);
	else if (head.status == SWITCHING_PROTOCOLS && (!http->may_upgrade || http->origin.out))
		trouble = "the server switched protocols unasked";
	if (trouble) {
		fd_reset(&(int){ peer_release(&http->origin) });
		http_refuse(client, "502 Bad Gateway", "", "%s", trouble);
		return false;
	}
	put_response(http, &head);
	peer_forget(&http->origin);
	if (head.status != SWITCHING_PROTOCOLS)
		return true;
	client->attempt.fd = peer_release(&http->origin);
	client_enter(client, CLIENT_TUNNEL);
	return false;
}

/* With the request sent, only the end of the client's stream is news, and the origin hears of it as it would outside.
 */
static enum pump listen_for_end(struct http_client *http)
{
	ssize_t seen = http->is_quiet ? 1 : recv(http->client.peer.fd, &(char){ 0 }, 1, MSG_PEEK);
	if (seen < 0)
		return errno == EAGAIN ? PUMP_OVER : PUMP_SOURCE_FAILED;
	http->is_quiet = true;
	return seen == 0 ? PUMP_SOURCE_ENDED : PUMP_OVER;
}

static enum pump send_request(struct http_client *http)
{
	if (http->upload_has_failed)
		return PUMP_OVER;
	enum pump state = pump(&http->client, &http->upload, &http->client.peer, &http->origin);
	if (state == PUMP_OVER)
		state = listen_for_end(http);
	if (state == PUMP_SOURCE_ENDED)
		shutdown(http->origin.fd, SHUT_WR);
	if (state != PUMP_SOURCE_ENDED && state != PUMP_SINK_FAILED)
		return state;
	http->upload_has_failed = http->is_quiet = http->closes = true;
	return PUMP_OVER;
}

void exchange_step(struct client *client)
{
	struct http_client *http = (struct http_client *)client;
	enum pump up = send_request(http);
	if (up == PUMP_INVALID && !http->has_response) {
		fd_reset(&(int){ peer_release(&http->origin) });
		http_refuse(client, "400 Bad Request", "", "the request's chunks are malformed");
		return;
	}
	if (up > PUMP_WANTS_ROOM) {
		client_free(client, true);
		return;
	}
	/* After the command has ended only the upload matters, and a reply would reset the socket that it comes from.
	 */
	enum pump down = PUMP_OVER;
	if (!client->hub->draining) {
		if (!http->has_response && !client->peer.out && !read_response(http))
			return;
		down = pump(client, http->has_response ? &http->download : &(struct body){ BODY_OVER, 0 },
		            &http->origin, &client->peer);
		if (down == PUMP_OVER && !http->has_response)
			down = PUMP_WANTS_INPUT;
	}
	if (down == PUMP_SOURCE_ENDED) {
		finish(http, CLIENT_CLOSING);
	} else if (down > PUMP_WANTS_ROOM) {
		client_free(client, true);
	} else if (up == PUMP_OVER && down == PUMP_OVER) {
		finish(http, http->closes || client->hub->draining ? CLIENT_CLOSING : CLIENT_READING);
	} else {
		peer_watch(&client->peer, up == PUMP_WANTS_INPUT || (up == PUMP_OVER && !http->is_quiet),
		           down == PUMP_WANTS_ROOM);
		peer_watch(&http->origin, down == PUMP_WANTS_INPUT, up == PUMP_WANTS_ROOM);
	}
}
