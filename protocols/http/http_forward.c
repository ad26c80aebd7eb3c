#include "protocols/http/http_forward.h"

#include "policy/upstream.h"
#include "protocols/http/http_pump.h"
#include "protocols/http/http_refusal.h"
#include "protocols/http/http_rewrite.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

/* An origin that says when it will close an idle connection is not sent a request so shortly before that. */
enum {
	KEEP_ALIVE_MARGIN_SECONDS = 1,
};

void http_forward_start(struct http_forward *forward, const struct http_head *request, const struct http_url *url,
                        const struct reach_result *result, int *far_end)
{
	struct client *client = forward->client;
	forward->is_chained = result->upstream_target[0];
	forward->is_reusing = result->is_reused;
	forward->upload = request->body;
	forward->is_head = bytes_is_any_case(request->method, "HEAD");
	forward->is_1_0 = request->is_1_0;
	forward->may_upgrade = request->upgrades;
	forward->closes = request->closes;
	buffered_open(&forward->origin, client->clients->loop, far_end, client_on_ready, client);
	http_rewrite_request(&forward->origin, request, url, result->upstream_target);
	buffered_forget(&client->socket);
	client_enter(client, CLIENT_FORWARDING);
}

static void finish(struct http_forward *forward, enum client_phase next)
{
	client_release_far_end(forward->client, &forward->origin, false,
	                       next == CLIENT_IDLE ? forward->idle_seconds : 0);
	client_enter(forward->client, next);
}

void http_forward_stop(struct http_forward *forward)
{
	client_release_far_end(forward->client, &forward->origin, true, 0);
}

static void refuse(struct http_forward *forward, const char *status, const char *text)
{
	http_forward_stop(forward);
	http_refuse(forward->client, (struct http_refusal){ status, forward->is_head }, "%s", text);
}

static uint32_t idle_seconds_after(const struct http_head *response)
{
	uint64_t timeout;
	if (response->closes)
		return 0;
	if (!http_keep_alive_timeout(response, &timeout))
		return IDLE_SECONDS;
	return timeout > KEEP_ALIVE_MARGIN_SECONDS ? MIN(timeout - KEEP_ALIVE_MARGIN_SECONDS, IDLE_SECONDS) : 0;
}

/* An upstream proxy's own error page looks like an origin's, unless the proxy marks it in one of these ways. */
static bool is_upstreams_error(const struct http_head *response)
{
	struct bytes value;
	return response->status >= 400 &&
	       (http_find_field(response, "X-Squid-Error", &value) ||
	        (http_find_field(response, "Proxy-Status", &value) && memmem(value.at, value.len, "error=", 6)) ||
	        (http_find_field(response, "Server", &value) && bytes_drop_prefix_any_case(&value, "tinyproxy")));
}

static void put_response(struct http_forward *forward, const struct http_head *head)
{
	struct client *client = forward->client;
	forward->is_reusing = false;
	if (head->status >= 200) {
		bool has_body = !forward->is_head && head->status != 204 && head->status != 304;
		forward->has_response = true;
		forward->download = has_body ? head->body : body_of_length(0);
		forward->is_chunked = forward->download.state == BODY_SIZE_START;
		forward->closes |= forward->download.state == BODY_ENDLESS || forward->upload.state != BODY_OVER;
		forward->idle_seconds = idle_seconds_after(head);
	}
	if (forward->is_chained && is_upstreams_error(head))
		client_report(client, TROUBLE_UPSTREAM_STATUS, head->status);
	if (forward->has_response || !forward->is_1_0) /* HTTP/1.0 has no interim responses */
		http_rewrite_response(&client->socket, head, forward->is_1_0, forward->has_response && forward->closes);
}

/* Returns false if the forwarding has ended. */
static bool read_response(struct http_forward *forward)
{
	struct client *client = forward->client;
	struct http_head head;
	int result = buffered_gather(&forward->origin, HTTP_RESPONSE_HEAD_MAX, http_parse_response, &head);
	if (result == -EAGAIN)
		return true;
	if (result == -EPIPE && forward->is_reusing && !forward->origin.in_length) {
		finish(forward, CLIENT_CLOSING);
		return false;
	}
	bool wants_credentials = result == 0 && head.status == PROXY_AUTHENTICATION_REQUIRED && forward->is_chained;
	if (wants_credentials)
		client_report(client, TROUBLE_UPSTREAM_STATUS, head.status);
	const char *trouble = NULL;
	if (result < 0)
		trouble = result == -EPIPE
		                  ? "the server closed the connection without an answer"
		                  : "the server's answer is not HTTP/1, or has no clear length, or too large a head";
	else if (wants_credentials)
		trouble = UPSTREAM_WANTS_CREDENTIALS;
	else if (head.status == SWITCHING_PROTOCOLS && (!forward->may_upgrade || forward->origin.out))
		trouble = "the server switched protocols unasked";
	if (trouble) {
		refuse(forward, "502 Bad Gateway", trouble);
		return false;
	}
	put_response(forward, &head);
	buffered_forget(&forward->origin);
	if (head.status != SWITCHING_PROTOCOLS)
		return true;
	buffered_close(&forward->origin, true);
	client_enter(client, CLIENT_TUNNEL);
	return false;
}

/* Once the request is sent, the client can only close its side. The origin hears of that, as it would outside. */
static enum pump listen_for_end(struct http_forward *forward)
{
	ssize_t seen = forward->is_quiet ? 1 : recv(forward->client->socket.fd, &(char){ 0 }, 1, MSG_PEEK);
	if (seen < 0)
		return errno == EAGAIN ? PUMP_OVER : PUMP_SOURCE_FAILED;
	forward->is_quiet = true;
	return seen == 0 ? PUMP_SOURCE_ENDED : PUMP_OVER;
}

static enum pump send_request(struct http_forward *forward)
{
	if (forward->upload_has_failed)
		return PUMP_OVER;
	enum pump state = pump_body(forward->client, &forward->upload, &forward->client->socket, &forward->origin);
	if (state == PUMP_OVER)
		state = listen_for_end(forward);
	if (state == PUMP_SOURCE_ENDED)
		shutdown(forward->origin.fd, SHUT_WR);
	if (state != PUMP_SOURCE_ENDED && state != PUMP_SINK_FAILED)
		return state;
	forward->upload_has_failed = forward->is_quiet = forward->closes = true;
	return PUMP_OVER;
}

static enum pump send_response(struct http_forward *forward)
{
	struct client *client = forward->client;
	if (forward->is_chunked)
		return pump_chunks(client, &forward->download, &forward->origin, !forward->is_1_0);
	enum pump state = pump_body(client, &forward->download, &forward->origin, &client->socket);
	return state == PUMP_OVER && !forward->has_response ? PUMP_WANTS_INPUT : state;
}

void http_forward_step(struct http_forward *forward)
{
	struct client *client = forward->client;
	enum pump up = send_request(forward);
	if (up == PUMP_INVALID && !forward->has_response) {
		refuse(forward, "400 Bad Request", "the request's chunks are malformed");
		return;
	}
	if (up > PUMP_WANTS_ROOM) {
		client_free(client, true);
		return;
	}
	/* Once the client is gone only the upload matters. A reply to its closed socket would reset that. */
	enum pump down = PUMP_OVER;
	if (!client_is_deserted(client)) {
		if (!forward->has_response && !client->socket.out && !read_response(forward))
			return;
		down = send_response(forward);
	}
	if (down == PUMP_SOURCE_ENDED) {
		finish(forward, CLIENT_CLOSING);
	} else if (down > PUMP_WANTS_ROOM) {
		client_free(client, true);
	} else if (up == PUMP_OVER && client_is_deserted(client)) {
		client_release_far_end(forward->client, &forward->origin, false,
		                       0); /* the kernel still delivers what is queued */
		client_free(client, true);
	} else if (up == PUMP_OVER && down == PUMP_OVER) {
		finish(forward, forward->closes ? CLIENT_CLOSING : CLIENT_IDLE);
	} else {
		bool is_read = up == PUMP_WANTS_INPUT || (up == PUMP_OVER && !forward->is_quiet);
		buffered_watch(&client->socket, is_read, down == PUMP_WANTS_ROOM);
		buffered_watch(&forward->origin, down == PUMP_WANTS_INPUT, up == PUMP_WANTS_ROOM);
	}
}
