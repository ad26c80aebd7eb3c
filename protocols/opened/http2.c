#include "protocols/opened/http2.h"

#include "policy/masking.h"
#include "protocols/opened/echo_filter.h"

#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
	/* How much of one stream may be held. The server's window must cover the delay of a long line. */
	UPLOAD_WINDOW = 1024 * 1024,
	DOWNLOAD_WINDOW = 4 * 1024 * 1024,
	FIELDS_MAX = 512, /* in one head */
};

enum side {
	CLIENT,
	SERVER,
};

/* A stream on one side, and what comes from there. */
struct half {
	int32_t id;
	bool is_open;
	struct queue head, trailers; /* names and values, each with a NUL */
	bool has_head, has_ended;
	struct queue received, ready;
	struct echo_filter filter;
};

struct stream {
	LIST_ENTRY(stream) link;
	struct half halves[2];
	bool is_being_judged;
};

struct peer {
	struct connection *connection;
	enum side side;
	struct wire *wire;
	nghttp2_session *session;
};

struct connection {
	struct passage *passage;
	struct peer peers[2];
	LIST_HEAD(, stream) streams;
	size_t stream_count;
	bool has_lost_server;
};

static nghttp2_session *session_of(const struct connection *connection, enum side side)
{
	return connection->peers[side].session;
}

static bool next_field(struct bytes *rest, struct http_field *out)
{
	return bytes_until(rest, '\0', &out->name) && bytes_until(rest, '\0', &out->value);
}

static void put_field(struct queue *fields, struct bytes name, struct bytes value)
{
	const struct bytes parts[] = { name, { (const uint8_t *)"", 1 }, value, { (const uint8_t *)"", 1 } };
	for (size_t i = 0; i < COUNT(parts); i++)
		queue_put(fields, parts[i]);
}

struct field_list {
	nghttp2_nv items[FIELDS_MAX];
	size_t count; /* 0 if there are too many, which nghttp2's peer then refuses */
};

static void list_fields(const struct queue *fields, const char *except, struct field_list *out)
{
	struct bytes rest = queue_bytes(fields);
	out->count = 0;
	for (struct http_field field; out->count < FIELDS_MAX && next_field(&rest, &field);)
		if (!bytes_is(field.name, except))
			out->items[out->count++] = (nghttp2_nv){ (uint8_t *)field.name.at, (uint8_t *)field.value.at,
				                                 field.name.len, field.value.len };
	out->count = rest.len ? 0 : out->count;
}

static void reset(struct connection *connection, struct stream *stream, enum side side, uint32_t code)
{
	if (stream->halves[side].is_open)
		nghttp2_submit_rst_stream(session_of(connection, side), 0, stream->halves[side].id, code);
}

static void stream_free(struct connection *connection, struct stream *stream)
{
	for (struct half *half = stream->halves; half < stream->halves + 2; half++) {
		struct queue *const queues[] = { &half->head, &half->trailers, &half->received, &half->ready };
		for (size_t i = 0; i < COUNT(queues); i++)
			queue_clear(queues[i]);
		echo_filter_reset(&half->filter);
	}
	LIST_REMOVE(stream, link);
	connection->stream_count--;
	free(stream);
}

static void free_if_done(struct connection *connection, struct stream *stream)
{
	if (!stream->is_being_judged && !stream->halves[CLIENT].is_open && !stream->halves[SERVER].is_open)
		stream_free(connection, stream);
}

/* For when what comes from that side has nowhere to go. */
static void discard(struct connection *connection, struct stream *stream, enum side side)
{
	struct half *half = &stream->halves[side];
	if (half->is_open)
		nghttp2_session_consume_stream(session_of(connection, side), half->id, half->received.len);
	queue_clear(&half->received);
}

/* Gives one side the data that has come from the other. */
static ssize_t on_wants_data(nghttp2_session *session, int32_t id, uint8_t *out, size_t room, uint32_t *flags,
                             nghttp2_data_source *source, void *owner)
{
	const struct peer *peer = owner;
	struct half *from = &((struct stream *)source->ptr)->halves[!peer->side];
	ssize_t taken = 0;
	while (taken >= 0 && from->ready.len < room && from->received.len)
		if ((taken = echo_filter_take(&from->filter, &from->received, MIN(from->received.len, WIRE_OUT_MAX),
		                              &from->ready)) > 0 &&
		    from->is_open)
			nghttp2_session_consume_stream(session_of(peer->connection, !peer->side), from->id,
			                               (size_t)taken);
	bool is_all_there = from->has_ended && !from->received.len;
	if (taken < 0 || (is_all_there && !echo_filter_finish(&from->filter, &from->ready))) {
		client_report(peer->connection->passage->owner, TROUBLE_CODING, 0);
		return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	}
	size_t length = MIN(room, from->ready.len);
	if (length)
		memcpy(out, from->ready.at, length);
	queue_drop(&from->ready, length);
	if (!is_all_there || from->ready.len)
		return length ? (ssize_t)length : NGHTTP2_ERR_DEFERRED;
	*flags |= NGHTTP2_DATA_FLAG_EOF;
	struct field_list trailers;
	list_fields(&from->trailers, "", &trailers);
	if (trailers.count && nghttp2_submit_trailer(session, id, trailers.items, trailers.count) == 0)
		*flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
	return (ssize_t)length;
}

static bool has_body(const struct half *half)
{
	return !half->has_ended || half->received.len || half->ready.len || half->trailers.len;
}

static void send_response(struct connection *connection, struct stream *stream)
{
	struct half *from = &stream->halves[SERVER];
	struct field_list head;
	list_fields(&from->head, from->filter.is_packed ? "content-length" : "", &head);
	nghttp2_data_provider body = { { .ptr = stream }, on_wants_data };
	if (stream->halves[CLIENT].is_open &&
	    nghttp2_submit_response(session_of(connection, CLIENT), stream->halves[CLIENT].id, head.items, head.count,
	                            has_body(from) ? &body : NULL) < 0)
		reset(connection, stream, CLIENT, NGHTTP2_INTERNAL_ERROR);
	from->has_head = true;
	queue_clear(&from->head);
}

static struct request_facts facts_of(const struct connection *connection, const struct half *request)
{
	struct request_facts facts = { connection->passage->to.host, .head.has_body = has_body(request) };
	struct bytes rest = queue_bytes(&request->head);
	for (struct http_field field; next_field(&rest, &field);) {
		request_facts_note(&facts, field.name, field.value);
		facts.head.has_body &= !bytes_is(field.name, "content-length") || !bytes_is(field.value, "0");
	}
	return facts;
}

/* It stands in for the server's, whose stream ends if there is one. */
static void respond(struct connection *connection, struct stream *stream, struct own_response response)
{
	struct half *from = &stream->halves[SERVER];
	char status[sizeof("999")], room[EXPLANATION_MAX];
	snprintf(status, sizeof(status), "%u", response.status);
	queue_clear(&from->head);
	echo_filter_reset(&from->filter);
	put_field(&from->head, bytes_of(":status"), bytes_of(status));
	put_field(&from->head, bytes_of("content-type"), bytes_of("text/plain"));
	if (!bytes_is(facts_of(connection, &stream->halves[CLIENT]).head.method, "HEAD"))
		queue_put(&from->ready, passage_spell(&response, room));
	from->has_ended = true;
	send_response(connection, stream);
	reset(connection, stream, SERVER, NGHTTP2_CANCEL);
	discard(connection, stream, CLIENT);
}

static void send_request(struct connection *connection, struct stream *stream)
{
	struct passage *passage = connection->passage;
	struct half *from = &stream->halves[CLIENT], *to = &stream->halves[SERVER];
	struct queue fields = { 0 };
	uint8_t room[HTTP_REQUEST_HEAD_MAX];
	struct bytes rest = queue_bytes(&from->head);
	for (struct http_field field; next_field(&rest, &field);) {
		struct bytes value = passage_field_for_server(passage, field, room);
		if (value.at)
			put_field(&fields, field.name, value);
	}
	struct field_list head;
	list_fields(&fields, "", &head);
	nghttp2_data_provider body = { { .ptr = stream }, on_wants_data };
	if (head.count && !connection->has_lost_server)
		to->id = nghttp2_submit_request(session_of(connection, SERVER), NULL, head.items, head.count,
		                                has_body(from) ? &body : NULL, stream);
	if (!(to->is_open = to->id > 0))
		reset(connection, stream, CLIENT, head.count ? NGHTTP2_REFUSED_STREAM : NGHTTP2_ENHANCE_YOUR_CALM);
	queue_clear(&fields);
	queue_clear(&from->head);
}

static void take_request(struct connection *connection, struct stream *stream)
{
	struct request_facts facts = facts_of(connection, &stream->halves[CLIENT]);
	struct admission admission = passage_admit(connection->passage, stream->halves[CLIENT].id, &facts);
	stream->halves[CLIENT].has_head = true;
	stream->is_being_judged = admission.waits;
	if (admission.response.status)
		respond(connection, stream, admission.response);
	else if (!admission.waits)
		send_request(connection, stream);
}

static void on_judged(void *state, const struct request_answer *answer)
{
	struct connection *connection = state;
	struct stream *stream;
	LIST_FOREACH(stream, &connection->streams, link)
		if (stream->is_being_judged && stream->halves[CLIENT].id == answer->stream)
			break;
	if (!stream)
		return;
	stream->is_being_judged = false;
	if (stream->halves[CLIENT].is_open && answer->is_allowed)
		send_request(connection, stream);
	else if (stream->halves[CLIENT].is_open)
		respond(connection, stream, passage_denial(answer));
	free_if_done(connection, stream);
}

/* nghttp2 has made sure that the status comes first. */
static void take_response(struct connection *connection, struct stream *stream)
{
	struct half *from = &stream->halves[SERVER];
	if (from->head.at[sizeof(":status")] == '1') {
		struct field_list head;
		list_fields(&from->head, "", &head);
		nghttp2_submit_headers(session_of(connection, CLIENT), 0, stream->halves[CLIENT].id, NULL, head.items,
		                       head.count, NULL);
		queue_clear(&from->head);
		return;
	}
	struct bytes rest = queue_bytes(&from->head);
	for (struct http_field field; !from->has_ended && next_field(&rest, &field);)
		echo_filter_note(&from->filter, field.name, field.value);
	if (echo_filter_can_search(&from->filter)) {
		send_response(connection, stream);
		return;
	}
	client_report(connection->passage->owner, TROUBLE_CODING, 0);
	respond(connection, stream, RESPONSE_WITHHELD);
}

/* A stream that the client has reset counts until the bridge has answered, and the server has heard of it. */
static int on_head_begins(nghttp2_session *session, const nghttp2_frame *frame, void *owner)
{
	struct connection *connection = ((struct peer *)owner)->connection;
	if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
		return 0;
	struct stream *stream = connection->stream_count < 2 * (size_t)STREAMS_MAX ? malloc(sizeof(*stream)) : NULL;
	if (!stream) {
		nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
		return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	}
	*stream = (struct stream){
		.halves = { { frame->hd.stream_id, .is_open = true },
		            { .filter = { connection->passage->secrets, connection->passage->masked } } }
	};
	LIST_INSERT_HEAD(&connection->streams, stream, link);
	connection->stream_count++;
	return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, stream);
}

static int on_field(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_length,
                    const uint8_t *value, size_t value_length, uint8_t flags, void *owner)
{
	const struct peer *peer = owner;
	const struct passage *passage = peer->connection->passage;
	struct stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
	if (!stream || stream->halves[peer->side].has_ended)
		return 0;
	struct half *from = &stream->halves[peer->side];
	struct queue *fields = from->has_head ? &from->trailers : &from->head;
	size_t before = fields->len;
	put_field(fields, (struct bytes){ name, name_length }, (struct bytes){ value, value_length });
	if (peer->side == SERVER)
		mask(passage->secrets, passage->masked, fields->at + before, fields->len - before);
	size_t limit = peer->side == SERVER ? HTTP_RESPONSE_HEAD_MAX : HTTP_REQUEST_HEAD_MAX;
	return fields->len > limit ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data, size_t length, void *owner)
{
	const struct peer *peer = owner;
	struct stream *stream = nghttp2_session_get_stream_user_data(session, id);
	nghttp2_session_consume_connection(session, length);
	if (!stream || stream->halves[peer->side].has_ended)
		return 0;
	queue_put(&stream->halves[peer->side].received, (struct bytes){ data, length });
	if (!stream->is_being_judged && !stream->halves[!peer->side].is_open)
		discard(peer->connection, stream, peer->side);
	return 0;
}

static void send_goaway(struct connection *connection, uint32_t code)
{
	nghttp2_session *client = session_of(connection, CLIENT);
	nghttp2_submit_goaway(client, 0, nghttp2_session_get_last_proc_stream_id(client), code, NULL, 0);
}

/* A client that knows the server's limit opens another connection, where it would otherwise wait here. */
static void pass_on_stream_limit(struct connection *connection)
{
	nghttp2_settings_entry limit = { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS };
	limit.value = nghttp2_session_get_remote_settings(session_of(connection, SERVER), limit.settings_id);
	limit.value = MIN(limit.value, STREAMS_MAX);
	nghttp2_submit_settings(session_of(connection, CLIENT), 0, &limit, 1);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *owner)
{
	const struct peer *peer = owner;
	struct connection *connection = peer->connection;
	if (frame->hd.type == NGHTTP2_GOAWAY && peer->side == SERVER)
		send_goaway(connection, frame->goaway.error_code);
	if (frame->hd.type == NGHTTP2_SETTINGS && peer->side == SERVER && frame->settings.niv)
		pass_on_stream_limit(connection);
	struct stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
	if (!stream || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
		return 0;
	struct half *from = &stream->halves[peer->side], *to = &stream->halves[!peer->side];
	from->has_ended |= frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
	if (!from->has_head && from->head.len)
		(peer->side == CLIENT ? take_request : take_response)(connection, stream);
	else if (to->is_open)
		nghttp2_session_resume_data(session_of(connection, !peer->side), to->id);
	return 0;
}

/* A message that is whole is still delivered. But a client that resets its stream has given up on the response too. */
static void close_half(struct connection *connection, struct stream *stream, enum side side, uint32_t code)
{
	stream->halves[side].is_open = false;
	if (!stream->halves[side].has_ended || (side == CLIENT && (code || !stream->halves[SERVER].has_ended)))
		reset(connection, stream, !side, code ?: NGHTTP2_CANCEL);
	discard(connection, stream, !side);
	free_if_done(connection, stream);
}

static int on_stream_closed(nghttp2_session *session, int32_t id, uint32_t code, void *owner)
{
	const struct peer *peer = owner;
	struct stream *stream = nghttp2_session_get_stream_user_data(session, id);
	if (stream)
		close_half(peer->connection, stream, peer->side, code);
	return 0;
}

/* The server's session is not used again. */
static void lose_server(struct connection *connection)
{
	connection->has_lost_server = true;
	for (struct stream *stream = LIST_FIRST(&connection->streams), *next; stream; stream = next) {
		next = LIST_NEXT(stream, link);
		if (stream->halves[SERVER].is_open)
			close_half(connection, stream, SERVER, NGHTTP2_INTERNAL_ERROR);
	}
	send_goaway(connection, NGHTTP2_NO_ERROR);
}

/* Returns 1 if it has moved something, 0 if not, and -1 once the session is over. */
static int serve(struct peer *peer)
{
	struct wire *wire = peer->wire;
	bool has_moved = wire->in.len;
	if (has_moved && nghttp2_session_mem_recv(peer->session, wire->in.at, wire->in.len) < 0)
		return -1;
	queue_clear(&wire->in);
	for (const uint8_t *frame; wire_has_room(wire); has_moved = true) {
		ssize_t length = nghttp2_session_mem_send(peer->session, &frame);
		if (length <= 0)
			return length < 0 || !(nghttp2_session_want_read(peer->session) ||
			                       nghttp2_session_want_write(peer->session))
			               ? -1
			               : has_moved;
		queue_put(&wire->out, (struct bytes){ frame, (size_t)length });
	}
	return has_moved;
}

static bool has_upload(const void *state)
{
	const struct connection *connection = state;
	const struct stream *stream;
	LIST_FOREACH(stream, &connection->streams, link)
		if (stream->is_being_judged ||
		    (stream->halves[SERVER].is_open &&
		     (stream->halves[CLIENT].received.len || stream->halves[CLIENT].ready.len)))
			return true;
	return false;
}

static bool step(void *state)
{
	struct connection *connection = state;
	struct passage *passage = connection->passage;
	int client = serve(&connection->peers[CLIENT]);
	int server = connection->has_lost_server ? 0 : serve(&connection->peers[SERVER]);
	if (!connection->has_lost_server && (server < 0 || passage->server.end)) {
		lose_server(connection);
		server = 1;
	}
	passage->is_over = client < 0;
	passage->client.is_deaf |= passage->client.end != WIRE_OPEN; /* HTTP/2 knows no half-close */
	return client || server;
}

static bool start_peer(struct connection *connection, enum side side, const nghttp2_session_callbacks *callbacks,
                       const nghttp2_option *options)
{
	struct peer *peer = &connection->peers[side];
	*peer = (struct peer){ connection, side,
		               side == CLIENT ? &connection->passage->client : &connection->passage->server };
	const nghttp2_settings_entry settings[][2] = {
		[CLIENT] = { { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, UPLOAD_WINDOW },
		             { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, STREAMS_MAX } },
		[SERVER] = { { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, DOWNLOAD_WINDOW },
		             { NGHTTP2_SETTINGS_ENABLE_PUSH, 0 } },
	};
	return (side == CLIENT ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&peer->session, callbacks,
	                                                                                    peer, options) == 0 &&
	       nghttp2_submit_settings(peer->session, 0, settings[side], COUNT(settings[side])) == 0 &&
	       nghttp2_session_set_local_window_size(peer->session, 0, 0, NGHTTP2_MAX_WINDOW_SIZE / 2) == 0;
}

static void connection_free(void *state)
{
	struct connection *connection = state;
	nghttp2_session_del(session_of(connection, CLIENT));
	nghttp2_session_del(session_of(connection, SERVER));
	for (struct stream *stream = LIST_FIRST(&connection->streams), *next; stream; stream = next) {
		next = LIST_NEXT(stream, link);
		stream_free(connection, stream);
	}
	free(connection);
}

static void *start(struct passage *passage)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	nghttp2_session_callbacks *callbacks = NULL;
	nghttp2_option *options = NULL;
	bool is_ready =
	        connection && nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0;
	if (is_ready) {
		nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_head_begins);
		nghttp2_session_callbacks_set_on_header_callback(callbacks, on_field);
		nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
		nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
		nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
		nghttp2_option_set_no_auto_window_update(options, 1);
		nghttp2_option_set_no_closed_streams(options, 1);
		/* curl 7.88 resets streams that have ended, by the thousand. The count of streams is limited anyway. */
		nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
		nghttp2_option_set_max_send_header_block_length(options, 2 * (size_t)HTTP_RESPONSE_HEAD_MAX);
		connection->passage = passage;
		is_ready = start_peer(connection, CLIENT, callbacks, options) &&
		           start_peer(connection, SERVER, callbacks, options);
	}
	nghttp2_session_callbacks_del(callbacks);
	nghttp2_option_del(options);
	if (connection && !is_ready)
		connection_free(connection);
	return is_ready ? connection : NULL;
}

const struct dialect http2 = { start, step, on_judged, has_upload, connection_free };
