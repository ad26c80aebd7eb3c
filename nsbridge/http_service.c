/* The HTTP front end: CONNECT, and plain requests in absolute form. Each request is judged by itself. */
#include "nsbridge/http_service.h"

#include "common/fd.h"
#include "common/text.h"
#include "nsbridge/policy/explain.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
	REFUSAL_MAX = 2048
};

static void put_refusal(struct client *client, const char *status, const char *fields, const char *text)
{
	char safe[REFUSAL_MAX];
	text_escape(text, safe, sizeof(safe));
	peer_printf(&client->peer,
	            "HTTP/1.1 %s\r\n%sContent-Type: text/plain\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n",
	            status, fields, strlen(safe) + strlen("jaild: \n"));
	if (!((struct http_client *)client)->is_head)
		peer_printf(&client->peer, "jaild: %s\n", safe);
}

void http_refuse(struct client *client, const char *status, const char *fields, const char *format, ...)
{
	char text[REFUSAL_MAX];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	put_refusal(client, status, fields, text);
	client_enter(client, CLIENT_CLOSING);
}

static void turn_away(struct client *client, int error)
{
	if (error == ETIMEDOUT)
		put_refusal(client, "408 Request Timeout", "", "the request's head did not come in time");
	else
		put_refusal(client, "503 Service Unavailable", "", "too many connections are open");
}

static void start_request(struct http_client *http)
{
	struct client *client = &http->client;
	struct bytes target = http->request.target;
	http->is_head = bytes_is(http->request.method, "HEAD");
	if (bytes_is(http->request.method, "CONNECT")) {
		if (destination_parse(target, 0, &http->url.to))
			client_attempt(client, ROUTE_CONNECT, &http->url.to);
		else
			http_refuse(client, "400 Bad Request", "", "CONNECT needs HOST:PORT");
	} else if (http_parse_url(target, &http->url)) {
		client_attempt(client, ROUTE_HTTP, &http->url.to);
	} else {
		http_refuse(client, "400 Bad Request", "", "%s",
		            bytes_drop_prefix(&target, "https://")
		                    ? "an https:// URL needs CONNECT; a client that lacks it works under --no-proxy-env"
		                    : "this is a proxy: it takes CONNECT HOST:PORT, or a whole http:// URL");
	}
}

static void on_read(struct client *client)
{
	struct http_client *http = (struct http_client *)client;
	http->is_head = false;
	int result = peer_gather(&client->peer, HTTP_HEAD_MAX, http_parse_request, &http->request);
	if (result == 0)
		start_request(http);
	else if (result == -EMSGSIZE)
		http_refuse(client, "431 Request Header Fields Too Large", "", "a head may have %d bytes",
		            HTTP_HEAD_MAX);
	else if (result == -EPROTO)
		http_refuse(client, "400 Bad Request", "", "that is not a well-formed HTTP/1 request");
	else if (result != -EAGAIN)
		client_free(client, false);
}

static void on_attempted(struct client *client)
{
	struct http_client *http = (struct http_client *)client;
	const struct attempt *attempt = &client->attempt;
	struct message event = explain_event(&attempt->ruling, attempt->destination.host, attempt->destination.port);
	char subject[RULE_TEXT_MAX], advice[ADVICE_MAX];
	explain_subject(&event, subject);
	if (attempt->verdict == VERDICT_DENY) {
		http_refuse(client, "403 Forbidden", "X-Proxy-Error: blocked-by-allowlist\r\n", "denied %s; %s",
		            subject, explain_denial(&event, advice));
	} else if (attempt->verdict == VERDICT_DOWN) {
		http_refuse(client, attempt->error == ETIMEDOUT ? "504 Gateway Timeout" : "502 Bad Gateway", "",
		            "%s is down, not denied: %s", subject, attempt->trouble ?: strerror(attempt->error));
	} else if (attempt->route == ROUTE_CONNECT) {
		peer_put(&client->peer, bytes_of("HTTP/1.1 200 Connection established\r\n\r\n"));
		client_enter(client, CLIENT_TUNNEL);
	} else if (attempt->parent && bytes_is(http->request.method, "TRACE")) {
		http_refuse(client, "405 Method Not Allowed", "", "TRACE could echo the upstream proxy's credentials");
	} else {
		exchange_start(http);
	}
}

static void release(struct client *client)
{
	fd_reset(&(int){ peer_release(&((struct http_client *)client)->origin) });
}

const struct service http_service = {
	sizeof(struct http_client), on_read, on_attempted, turn_away, exchange_step, release,
};
