#include "nsbridge/nameserver.h"

#include "common/fd.h"
#include "nsbridge/client.h"
#include "nsbridge/dns.h"
#include "nsbridge/naming.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
	QUERY_MAX = 4096
};

/* A query, and where its answer goes: to a TCP client, or from a UDP socket to an address. */
struct inquiry {
	struct hub *hub;
	struct dns_query query;
	struct naming naming;
	bool chained;
	struct lookup *lookup;
	struct client *client;
	int udp;
	union socket_address from;
	socklen_t from_length;
};

struct dns_client {
	struct client client;
	struct inquiry inquiry;
};

static void deliver(struct inquiry *inquiry, const uint8_t *reply, size_t length)
{
	struct client *client = inquiry->client;
	inquiry->lookup = NULL;
	if (client) {
		peer_put(&client->peer, (struct bytes){ (uint8_t[]){ (uint8_t)(length >> 8), (uint8_t)length }, 2 });
		peer_put(&client->peer, (struct bytes){ reply, length });
		client_enter(client, CLIENT_READING);
	} else {
		sendto(inquiry->udp, reply, length, MSG_DONTWAIT, &inquiry->from.any, inquiry->from_length);
		free(inquiry);
	}
}

static void answer(struct inquiry *inquiry, ns_rcode code, const struct address *address)
{
	uint8_t reply[DNS_REPLY_MAX];
	deliver(inquiry, reply, dns_reply(&inquiry->query, code, address, reply));
}

/* `real` is NULL for a name that no rule allows. */
static void answer_with_standin(struct inquiry *inquiry, const struct lookup_result *real)
{
	struct hub *hub = inquiry->hub;
	struct standin *standin = standins_get(&hub->standins, inquiry->naming.name, real != NULL);
	if (!standin) {
		hub_notice(hub, NOTICE_NAMES,
		           "the limit on names has been reached; new ones work only through the proxy");
		answer(inquiry, ns_r_servfail, NULL);
		return;
	}
	if (real) {
		standin->real = real->addresses;
		snprintf(standin->spelling, sizeof(standin->spelling), "%s", real->error ? "" : real->spelling);
	}
	answer(inquiry, ns_r_noerror, &standin->address);
}

static void on_found(void *owner, const struct lookup_result *result)
{
	struct inquiry *inquiry = owner;
	/* The upstream proxy may know names that this host does not. */
	if (!result->error || (inquiry->chained && !inquiry->naming.is_expansion))
		answer_with_standin(inquiry, result);
	else if (inquiry->chained || result->error == ENOENT)
		answer(inquiry, ns_r_nxdomain, NULL);
	else
		answer(inquiry, result->error == ENODATA ? ns_r_noerror : ns_r_servfail, NULL);
}

static void on_forwarded(void *owner, const struct lookup_result *result)
{
	static uint8_t reply[NS_MAXMSG];
	struct inquiry *inquiry = owner;
	deliver(inquiry, reply,
	        dns_forward(&inquiry->query, result->reply, reply, inquiry->client ? NS_MAXMSG : NS_PACKETSZ));
}

/* Records that drivers ask for, and that hold no address which a client would dial in place of the stand-in. */
static bool is_forwarded(uint16_t type)
{
	static const uint16_t types[] = { ns_t_srv, ns_t_txt, ns_t_mx,    ns_t_cname, ns_t_ns,
		                          ns_t_soa, ns_t_ptr, ns_t_naptr, ns_t_sshfp, ns_t_caa };
	for (size_t i = 0; i < COUNT(types); i++)
		if (types[i] == type)
			return true;
	return false;
}

static void look_up(struct inquiry *inquiry, const struct destination *asked)
{
	struct hub *hub = inquiry->hub;
	uint16_t type = inquiry->query.type;
	struct lookup_result listed = { .spelling = asked->host };
	inquiry->chained = parent_for(&hub->config->settings->parent, asked, false) != NULL;
	if (is_forwarded(type)) {
		inquiry->lookup = resolver_ask(hub->resolver, asked->host, type, on_forwarded, inquiry);
	} else if (hosts_find(&hub->judge.hosts, asked->host, &listed.addresses)) {
		answer_with_standin(inquiry, &listed);
		return;
	} else {
		inquiry->lookup = resolver_find(hub->resolver, inquiry->naming.name,
		                                inquiry->chained ? LOOKUP_OPTIONAL : LOOKUP_ALLOWED, on_found, inquiry);
	}
	if (!inquiry->lookup)
		answer(inquiry, ns_r_servfail, NULL);
	else if (inquiry->client)
		client_enter(inquiry->client, CLIENT_WAITING);
}

static void consider(struct inquiry *inquiry)
{
	struct hub *hub = inquiry->hub;
	const struct dns_query *query = &inquiry->query;
	struct destination asked;
	if (query->refusal) {
		answer(inquiry, query->refusal, NULL);
	} else if (!destination_of_host(bytes_of(query->name), 0, &asked) || asked.kind == HOST_ADDRESS) {
		answer(inquiry, ns_r_nxdomain, NULL);
	} else if (asked.kind == HOST_LOCALHOST) {
		answer(inquiry, ns_r_noerror, query->type == ns_t_aaaa ? &LOOPBACK_V6 : &LOOPBACK_V4);
	} else {
		inquiry->naming = naming_decide(hub->policy, resolver_config(hub->resolver), asked.host);
		if (hub_is_own_name(hub, inquiry->naming.name))
			answer(inquiry, ns_r_noerror, &JAIL_OWN_V4);
		else if (inquiry->naming.action == NAMING_LOOK_UP)
			look_up(inquiry, &asked);
		else if (inquiry->naming.action == NAMING_MISSING || query->type == ns_t_ptr)
			answer(inquiry, ns_r_nxdomain, NULL);
		else
			answer_with_standin(inquiry, NULL);
	}
}

static void on_datagram(struct ev_loop *loop, ev_io *watcher, int events)
{
	uint8_t buffer[QUERY_MAX];
	struct inquiry new = { .hub = watcher->data, .udp = watcher->fd, .from_length = sizeof(new.from) };
	ssize_t length = recvfrom(watcher->fd, buffer, sizeof(buffer), MSG_DONTWAIT, &new.from.any, &new.from_length);
	if (length < 0 || !dns_parse((struct bytes){ buffer, (size_t)length }, &new.query))
		return;
	struct inquiry *inquiry = malloc(sizeof(new));
	if (inquiry) {
		*inquiry = new;
		consider(inquiry);
	}
}

void nameserver_on_socket(void *owner, const struct message *message, int *fd)
{
	static ev_io sockets[JAIL_ADDRESSES_MAX];
	static size_t count;
	struct hub *hub = owner;
	if (*fd < 0 || count == COUNT(sockets))
		return;
	ev_io *watcher = &sockets[count++];
	ev_io_init(watcher, on_datagram, fd_move(fd), EV_READ);
	watcher->data = hub;
	ev_io_start(hub->loop, watcher);
}

static enum parse parse_framed(struct bytes *in, void *out)
{
	struct bytes rest = *in, message;
	uint16_t length;
	if (!bytes_be16(&rest, &length) || !bytes_take(&rest, length, &message))
		return PARSE_NEED_MORE;
	*in = rest;
	return dns_parse(message, out) ? PARSE_DONE : PARSE_INVALID;
}

static void on_read(struct client *client)
{
	struct inquiry *inquiry = &((struct dns_client *)client)->inquiry;
	*inquiry = (struct inquiry){ .hub = client->hub, .client = client };
	int result = peer_gather(&client->peer, QUERY_MAX, parse_framed, &inquiry->query);
	if (result == 0)
		consider(inquiry);
	else if (result != -EAGAIN)
		client_free(client, false);
}

static void release(struct client *client)
{
	lookup_cancel(((struct dns_client *)client)->inquiry.lookup);
}

const struct service dns_service = { .size = sizeof(struct dns_client), .read = on_read, .release = release };
