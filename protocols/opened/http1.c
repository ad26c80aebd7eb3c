#include "protocols/opened/http1.h"

#include "policy/masking.h"
#include "protocols/names/opening.h"
#include "protocols/opened/echo_filter.h"

#include <sys/param.h>

struct exchange {
	struct passage *passage;
	enum {
		UP_HEAD,
		UP_JUDGING, /* the head stays in the wire meanwhile */
		UP_BODY,
		UP_DONE,
		UP_RAW,
	} up;
	enum {
		DOWN_IDLE,
		DOWN_HEAD,
		DOWN_BODY,
	} down;
	bool has_had_request;
	bool is_suspect; /* it goes raw, but its first bytes could yet become a request */
	struct opening opening;
	struct body upload, download;
	bool is_head, is_1_0, upgrades, closes;
	bool puts_chunks;
	struct echo_filter filter;
	struct queue piece, trailers;
};

static void respond(struct exchange *exchange, struct own_response response)
{
	char room[EXPLANATION_MAX];
	struct bytes body = passage_spell(&response, room);
	if (exchange->down != DOWN_BODY)
		queue_printf(&exchange->passage->client.out,
		             "HTTP/1.1 %u %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\nConnection: "
		             "close\r\n\r\n%s",
		             response.status, response.reason, body.len, exchange->is_head ? "" : room);
	exchange->passage->is_over = true;
}

/* In HTTP/2 or TLS further requests would pass unread, and under request rules so they could in any unknown protocol.
 */
static bool may_upgrade_to(const struct exchange *exchange, struct bytes offers)
{
	for (struct bytes offer; bytes_word(&offers, ", \t", &offer);)
		if (exchange->passage->is_judged
		            ? !bytes_is_any_case(offer, "websocket")
		            : bytes_drop_prefix_any_case(&offer, "h2") || bytes_drop_prefix_any_case(&offer, "HTTP") ||
		                      bytes_drop_prefix_any_case(&offer, "TLS"))
			return false;
	return true;
}

/* A server may always ignore an offer, so one that may not be taken up is dropped. */
static bool may_upgrade(const struct exchange *exchange, const struct http_head *head)
{
	struct bytes rest = head->fields;
	for (struct http_field field; http_next_field(&rest, &field);)
		if (bytes_is_any_case(field.name, "Upgrade") && !may_upgrade_to(exchange, field.value))
			return false;
	return head->upgrades;
}

static void put_field(struct queue *out, struct bytes name, struct bytes value)
{
	queue_put(out, name);
	queue_put(out, bytes_of(": "));
	queue_put(out, value);
	queue_put(out, bytes_of("\r\n"));
}

static void forward_head(struct exchange *exchange)
{
	struct passage *passage = exchange->passage;
	struct queue *in = &passage->client.in, *out = &passage->server.out;
	struct bytes rest = queue_bytes(in);
	struct http_head head;
	uint8_t room[HTTP_REQUEST_HEAD_MAX];
	http_parse_request(&rest, &head);
	queue_printf(out, "%.*s %.*s HTTP/1.%d\r\n", BYTES_ARGS(head.method), BYTES_ARGS(head.target), !head.is_1_0);
	bool needs_length = head.has_length;
	for (struct http_field field; http_next_field(&head.fields, &field);) {
		field.value = bytes_trim(field.value);
		bool is_length = bytes_is_any_case(field.name, "Content-Length");
		bool is_dropped =
		        is_length ? !needs_length : !exchange->upgrades && bytes_is_any_case(field.name, "Upgrade");
		needs_length &= !is_length;
		struct bytes value = passage_field_for_server(passage, field, room);
		if (value.at && !is_dropped)
			put_field(out, field.name, value);
	}
	queue_put(out, bytes_of("\r\n"));
	queue_drop(in, in->len - rest.len);
	exchange->upload = head.body;
	exchange->up = UP_BODY;
	exchange->down = DOWN_HEAD;
}

static void admit(struct exchange *exchange, const struct http_head *head)
{
	exchange->is_head = bytes_is(head->method, "HEAD");
	exchange->is_1_0 = head->is_1_0;
	exchange->closes = head->closes;
	exchange->upgrades = may_upgrade(exchange, head);
	struct request_facts facts = { exchange->passage->to.host,
		                       { head->method, head->target, head->body.state != BODY_OVER,
		                         exchange->upgrades } };
	struct http_url url;
	if (http_parse_url(head->target, &url)) { /* as on its way to an upstream proxy */
		request_facts_note(&facts, bytes_of(":authority"), url.authority);
		facts.head.target = url.path.len ? url.path : bytes_of("/");
	}
	struct bytes rest = head->fields;
	for (struct http_field field; http_next_field(&rest, &field);)
		request_facts_note(&facts, field.name, field.value);
	struct admission admission = passage_admit(exchange->passage, 0, &facts);
	if (admission.response.status)
		respond(exchange, admission.response);
	else if (admission.waits)
		exchange->up = UP_JUDGING;
	else
		forward_head(exchange);
}

static void on_judged(void *state, const struct request_answer *answer)
{
	if (answer->is_allowed)
		forward_head(state);
	else
		respond(state, passage_denial(answer));
}

static void go_raw(struct exchange *exchange)
{
	exchange->up = UP_RAW;
	exchange->down = DOWN_BODY;
	exchange->download = BODY_UNTIL_CLOSE;
	exchange->puts_chunks = false;
}

static bool may_be_other_protocol(const struct exchange *exchange)
{
	return !exchange->has_had_request && !exchange->passage->is_judged;
}

static void take_for_other_protocol(struct exchange *exchange)
{
	exchange->passage->is_undecided = false;
	exchange->is_suspect = true;
	go_raw(exchange);
}

/* The response to a request that slipped through here could hide a secret by compression. */
static bool stays_other_protocol(struct exchange *exchange, struct bytes next)
{
	for (uint8_t byte; exchange->is_suspect && bytes_u8(&next, &byte);) {
		enum opening_kind kind = opening_take(&exchange->opening, byte);
		if (kind == OPENING_HTTP || kind == OPENING_TLS)
			return false;
		exchange->is_suspect = kind != OPENING_OTHER;
	}
	return true;
}

static bool read_request(struct exchange *exchange)
{
	struct passage *passage = exchange->passage;
	struct wire *client = &passage->client;
	struct bytes rest = { client->in.at, MIN(client->in.len, HTTP_REQUEST_HEAD_MAX) };
	enum opening_kind kind = may_be_other_protocol(exchange) ? opening_of(rest) : OPENING_HTTP;
	if ((passage->is_undecided = kind <= OPENING_LIKELY && !passage->is_overdue && !client->end))
		return false;
	if (kind != OPENING_HTTP) {
		take_for_other_protocol(exchange);
		return true;
	}
	struct http_head head;
	enum parse result = http_parse_request(&rest, &head);
	exchange->is_head = false;
	exchange->has_had_request |= result == PARSE_DONE;
	if (result == PARSE_DONE)
		admit(exchange, &head);
	else if (result == PARSE_INVALID)
		respond(exchange,
		        (struct own_response){ 400, "Bad Request", "that is not a well-formed HTTP/1 request" });
	else if (client->in.len >= HTTP_REQUEST_HEAD_MAX)
		respond(exchange,
		        (struct own_response){ 431, "Request Header Fields Too Large", "its head is too large" });
	else if (client->end)
		queue_clear(&client->in);
	else
		return false;
	return true;
}

static bool move_request(struct exchange *exchange)
{
	struct wire *client = &exchange->passage->client, *server = &exchange->passage->server;
	if (exchange->up == UP_BODY && exchange->upload.state == BODY_OVER) {
		exchange->up = UP_DONE;
		return true;
	}
	if (!client->in.len && client->end && !server->is_shut) {
		wire_shut(server, client->end == WIRE_CLOSED);
		return true;
	}
	if (!client->in.len || !wire_has_room(server) || exchange->up == UP_JUDGING || exchange->up == UP_DONE)
		return false;
	if (exchange->up == UP_HEAD)
		return read_request(exchange);
	if (!stays_other_protocol(exchange, queue_bytes(&client->in))) {
		client_report(exchange->passage->owner, TROUBLE_LATE_REQUEST, 0);
		exchange->passage->is_over = true;
		return true;
	}
	ssize_t length = exchange->up == UP_RAW ? (ssize_t)client->in.len
	                                        : body_advance(&exchange->upload, queue_bytes(&client->in));
	if (length < 0)
		respond(exchange, (struct own_response){ 400, "Bad Request", "the request's chunks are malformed" });
	else
		queue_move(&client->in, (size_t)length, &server->out);
	return true;
}

/* The body's length changes, so it goes in chunks or, to HTTP/1.0, until the connection closes. */
static void put_head_without_length(struct exchange *exchange, const struct http_head *head)
{
	struct queue *out = &exchange->passage->client.out;
	exchange->puts_chunks = !exchange->is_1_0 && !head->is_1_0;
	exchange->closes |= !exchange->puts_chunks;
	queue_printf(out, "%.*s\r\n", BYTES_ARGS(head->first_line));
	struct bytes rest = head->fields;
	for (struct http_field field; http_next_field(&rest, &field);)
		if (http_field_name(&field).len && !bytes_is_any_case(http_field_name(&field), "Content-Length"))
			put_field(out, field.name, bytes_trim(field.value));
	queue_put(out, bytes_of(exchange->puts_chunks ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n"));
}

static void take_response(struct exchange *exchange, const struct http_head *head, size_t length)
{
	struct passage *passage = exchange->passage;
	bool has_body = head->status >= 200 && !exchange->is_head && head->status != 204 && head->status != 304;
	exchange->download = has_body ? head->body : body_of_length(0);
	exchange->puts_chunks = exchange->download.state == BODY_SIZE_START;
	struct bytes rest = head->fields;
	for (struct http_field field; exchange->download.state != BODY_OVER && http_next_field(&rest, &field);)
		echo_filter_note(&exchange->filter, http_field_name(&field), field.value);
	if (!echo_filter_can_search(&exchange->filter)) {
		client_report(passage->owner, TROUBLE_CODING, 0);
		respond(exchange, RESPONSE_WITHHELD);
		return;
	}
	mask(passage->secrets, passage->masked, passage->server.in.at, length);
	if (exchange->filter.is_packed && head->has_length)
		put_head_without_length(exchange, head);
	else
		queue_put(&passage->client.out, (struct bytes){ passage->server.in.at, length });
	queue_drop(&passage->server.in, length);
	if (head->status == SWITCHING_PROTOCOLS)
		go_raw(exchange);
	else if (head->status >= 200)
		exchange->down = DOWN_BODY;
}

static bool read_response(struct exchange *exchange)
{
	const struct wire *server = &exchange->passage->server;
	struct bytes rest = queue_bytes(&server->in);
	struct http_head head;
	enum parse result = http_parse_response(&rest, &head);
	if (result == PARSE_NEED_MORE && !server->end && server->in.len < HTTP_RESPONSE_HEAD_MAX)
		return false;
	if (result != PARSE_DONE || (head.status == SWITCHING_PROTOCOLS && !exchange->upgrades))
		respond(exchange,
		        (struct own_response){
		                502, "Bad Gateway",
		                "the server's answer is not HTTP/1, or has no clear length, or too large a head" });
	else
		take_response(exchange, &head, server->in.len - rest.len);
	return true;
}

static void put_piece(struct exchange *exchange)
{
	struct queue *out = &exchange->passage->client.out;
	bool is_chunk = exchange->puts_chunks && exchange->piece.len;
	if (is_chunk)
		queue_printf(out, "%zx\r\n", exchange->piece.len);
	queue_move(&exchange->piece, exchange->piece.len, out);
	if (is_chunk)
		queue_put(out, bytes_of("\r\n"));
}

/* Takes a run of content, or one byte between two. Returns false if the body is damaged. */
static bool take_body(struct exchange *exchange)
{
	struct queue *in = &exchange->passage->server.in;
	struct body *body = &exchange->download;
	if (body->state == BODY_ENDLESS || body->state == BODY_COUNTED || body->state == BODY_CHUNK) {
		ssize_t taken = echo_filter_take(&exchange->filter, in,
		                                 body->state == BODY_ENDLESS ? in->len : MIN(in->len, body->left),
		                                 &exchange->piece);
		if (taken < 0)
			client_report(exchange->passage->owner, TROUBLE_CODING, 0);
		else if (body->state != BODY_ENDLESS)
			body_skip(body, (uint64_t)taken);
		return taken >= 0;
	}
	uint8_t tidy[BODY_COPY_MAX(1)];
	struct body_copy copy = { body->state >= BODY_TRAILER_START, tidy };
	if (body_copy_chunks(body, (struct bytes){ in->at, 1 }, &copy) < 0)
		return false;
	queue_put(&exchange->trailers, (struct bytes){ tidy, copy.len });
	queue_drop(in, 1);
	return exchange->trailers.len <= HTTP_RESPONSE_HEAD_MAX;
}

static void end_response(struct exchange *exchange)
{
	struct passage *passage = exchange->passage;
	struct queue *trailers = &exchange->trailers;
	bool is_whole = echo_filter_finish(&exchange->filter, &exchange->piece);
	put_piece(exchange);
	mask(passage->secrets, passage->masked, trailers->at, trailers->len);
	if (is_whole && exchange->puts_chunks) {
		queue_put(&passage->client.out, bytes_of(trailers->len ? "0\r\n" : "0\r\n\r\n"));
		queue_move(trailers, trailers->len, &passage->client.out);
	}
	exchange->down = DOWN_IDLE;
	passage->is_over = !is_whole || exchange->download.state == BODY_ENDLESS;
}

static bool move_body(struct exchange *exchange)
{
	struct wire *server = &exchange->passage->server;
	bool is_sound = true, has_input = server->in.len;
	while (is_sound && server->in.len && exchange->download.state != BODY_OVER &&
	       exchange->piece.len < WIRE_OUT_MAX)
		is_sound = take_body(exchange);
	put_piece(exchange);
	bool has_ended = !server->in.len && server->end;
	if (is_sound &&
	    (exchange->download.state == BODY_OVER || (has_ended && exchange->download.state == BODY_ENDLESS)))
		end_response(exchange);
	else if (!is_sound || has_ended)
		exchange->passage->is_over = true;
	else
		return has_input;
	return true;
}

static bool move_response(struct exchange *exchange)
{
	struct passage *passage = exchange->passage;
	const struct wire *server = &passage->server;
	if (!wire_has_room(&passage->client))
		return false;
	if (exchange->down == DOWN_BODY)
		return move_body(exchange);
	if (exchange->down == DOWN_HEAD && server->in.len)
		return read_response(exchange);
	if (server->in.len && may_be_other_protocol(exchange))
		take_for_other_protocol(exchange);
	else if (server->in.len || server->end) /* the client sees that too, and knows whether to try again */
		passage->is_over = true;
	else if (exchange->down == DOWN_IDLE && exchange->up == UP_DONE && !(passage->is_over = exchange->closes))
		exchange->up = UP_HEAD;
	else
		return passage->is_over;
	return true;
}

static bool step(void *state)
{
	struct exchange *exchange = state;
	bool has_moved = move_request(exchange);
	return (!exchange->passage->is_over && move_response(exchange)) || has_moved;
}

static bool has_upload(const void *state)
{
	const struct exchange *exchange = state;
	return exchange->passage->client.in.len && exchange->up != UP_DONE;
}

static void *start(struct passage *passage)
{
	struct exchange *exchange = malloc(sizeof(*exchange));
	if (exchange)
		*exchange = (struct exchange){ passage, .filter = { passage->secrets, passage->masked } };
	return exchange;
}

static void exchange_free(void *state)
{
	struct exchange *exchange = state;
	echo_filter_reset(&exchange->filter);
	queue_clear(&exchange->piece);
	queue_clear(&exchange->trailers);
	free(exchange);
}

const struct dialect http1 = { start, step, on_judged, has_upload, exchange_free };
