#include "protocols/http/http_proxy.h"

#include "protocols/http/http_forward.h"
#include "protocols/http/http_refusal.h"
#include "protocols/opened/session.h"

#include <errno.h>

struct http_client {
	struct client client;
	struct http_head request; /* points into the client's buffer, until the request is forwarded */
	struct http_url url;
	bool is_head, is_connect;
	struct http_forward forward;
};

static struct http_refusal refusal(const struct client *client, const char *status)
{
	return (struct http_refusal){ status, ((const struct http_client *)client)->is_head };
}

static void turn_away(struct client *client, int error)
{
	if (error == ETIMEDOUT)
		http_refusal_put(client, refusal(client, "408 Request Timeout"),
		                 "the request's head did not come in time");
	else
		http_refusal_put(client, refusal(client, "503 Service Unavailable"), "too many connections are open");
}

static void reach_for_plain_request(struct http_client *http)
{
	struct bytes field;
	struct destination named;
	char room[ADDRESS_TEXT_MAX];
	struct reach_request request = { .route = ROUTE_HTTP, .may_switch = http->request.upgrades };
	if (http_find_field(&http->request, "Host", &field) && destination_parse(field, HTTP_PORT, &named))
		request.host_field = destination_host_text(&named, room);
	client_reach(&http->client, &http->url.to, request);
}

/*
 * The client expects the proxy to speak TLS for it, as axios and BusyBox's wget do. Such clients seldom show the body
 * of an error, so the remedy is also in the status line and on stderr.
 */
static void refuse_https_url(struct client *client)
{
	client_report(client, TROUBLE_HTTPS_WITHOUT_CONNECT, 0);
	http_refuse(client, refusal(client, "400 Bad Request (https:// needs CONNECT; drop jaild's --proxy-env)"),
	            "an https:// URL needs CONNECT; a client that lacks it works without --proxy-env");
}

static void start_request(struct http_client *http)
{
	struct client *client = &http->client;
	struct bytes target = http->request.target;
	http->is_head = bytes_is_any_case(http->request.method, "HEAD");
	http->is_connect = bytes_is_any_case(http->request.method, "CONNECT");
	if (http->is_connect) {
		if (destination_parse(target, 0, &http->url.to))
			client_reach(client, &http->url.to, (struct reach_request){ .route = ROUTE_CONNECT });
		else
			http_refuse(client, refusal(client, "400 Bad Request"), "CONNECT needs HOST:PORT");
	} else if (http_parse_url(target, &http->url)) {
		reach_for_plain_request(http);
	} else if (bytes_drop_prefix_any_case(&target, "https://")) {
		refuse_https_url(client);
	} else {
		http_refuse(client, refusal(client, "400 Bad Request"),
		            "this is a proxy: it takes CONNECT HOST:PORT, or a whole http:// URL");
	}
}

static void on_read(struct client *client)
{
	struct http_client *http = (struct http_client *)client;
	http->is_head = false;
	int result = buffered_gather(&client->socket, HTTP_REQUEST_HEAD_MAX, http_parse_request, &http->request);
	if (result == 0)
		start_request(http);
	else if (result == -EMSGSIZE)
		http_refuse(client, refusal(client, "431 Request Header Fields Too Large"), "a head may have %d bytes",
		            HTTP_REQUEST_HEAD_MAX);
	else if (result == -EPROTO)
		http_refuse(client, refusal(client, "400 Bad Request"), "that is not a well-formed HTTP/1 request");
	else if (result != -EAGAIN)
		client_free(client, false);
}

static bool has_further_coding(const struct http_head *request)
{
	struct bytes codings;
	return http_find_field(request, "Transfer-Encoding", &codings) && !bytes_is_any_case(codings, "chunked");
}

static void on_reached(struct client *client, const struct reach_result *result, int *far_end)
{
	struct http_client *http = (struct http_client *)client;
	if (result->outcome == OUTCOME_DENY) {
		struct http_refusal denial = { "403 Forbidden", http->is_head,
			                       "X-Proxy-Error: blocked-by-allowlist\r\n" };
		http_refuse(client, denial, "%s", result->explanation);
	} else if (result->outcome == OUTCOME_DOWN) {
		http_refuse(client,
		            refusal(client, result->error == ETIMEDOUT ? "504 Gateway Timeout" : "502 Bad Gateway"),
		            "%s", result->explanation);
	} else if (http->is_connect) {
		buffered_put(&client->socket, bytes_of("HTTP/1.1 200 Connection established\r\n\r\n"));
		client_enter(client, CLIENT_TUNNEL);
	} else if (*far_end < 0) { /* this process had no descriptor left for it */
		turn_away(client, ENOBUFS);
		client_enter(client, CLIENT_CLOSING);
	} else if (result->upstream_target[0] && bytes_is_any_case(http->request.method, "TRACE")) {
		http_refuse(client, refusal(client, "405 Method Not Allowed"),
		            "TRACE could echo the upstream proxy's credentials");
	} else if (result->upstream_target[0] && has_further_coding(&http->request)) {
		http_refuse(client, refusal(client, "501 Not Implemented"),
		            "the only transfer coding that goes to an upstream proxy is chunked");
	} else if (result->is_opened) {
		session_start_with(client, &http->request, &http->url, result, far_end);
	} else {
		http->forward = (struct http_forward){ client };
		http_forward_start(&http->forward, &http->request, &http->url, result, far_end);
	}
}

static void forward(struct client *client)
{
	if (client->session)
		session_step(client);
	else
		http_forward_step(&((struct http_client *)client)->forward);
}

static void release(struct client *client)
{
	struct http_client *http = (struct http_client *)client;
	http_forward_stop(&http->forward);
	session_free(client);
}

const struct service http_proxy = {
	sizeof(struct http_client), on_read, on_reached, turn_away, forward, release, .first_reply_byte = 'H',
};
