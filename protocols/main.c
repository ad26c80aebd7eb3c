/*
 * The protocols process distrusts the jail, whose DNS, HTTP, SOCKS5 and TLS it parses. It holds one channel, to the
 * bridge, and the sockets that the bridge lends it. Only for hosts that are opened is it trusted: with their secrets,
 * their requests and the key of the jail's authority. Before it reads a byte it moves to a network namespace with no
 * interface up, and gives up every call that could make, aim or bind a socket.
 */
#include "protocols/main.h"

#include "common/fd.h"
#include "common/netlink.h"
#include "protocols/dns/dns_server.h"
#include "protocols/http/http_proxy.h"
#include "protocols/names/scans.h"
#include "protocols/opened/session.h"
#include "protocols/socks/socks_proxy.h"

#include <errno.h>
#include <malloc.h>
#include <unistd.h>

enum {
	KEPT_HEAP_MAX = 4 * 1024 * 1024
};

struct protocols {
	struct socket_loop loop;
	struct channel bridge;
	struct clients clients;
	struct dns_server dns;
	struct opener opener;
	uint8_t large_buffer[CHANNEL_LARGE_BUFFER_SIZE];
};

static void on_dns_socket(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	dns_server_add_socket(&protocols->dns, fd);
}

/* Without it, an upload that is given up behind a very large body is still delivered. */
static void on_diag_socket(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	netlink_adopt(NETLINK_SOCK_DIAG, fd, &protocols->clients.jail_diag);
}

static void on_new_client(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	const struct new_client *client = &message->new_client;
	if (!client->port)
		client_start(&protocols->clients, &opened_service, &protocols->opener, client, fd);
	else if (client->port == JAIL_HTTP_PORT)
		client_start(&protocols->clients, &http_proxy, &protocols->opener, client, fd);
	else if (client->port == JAIL_SOCKS_PORT)
		client_start(&protocols->clients, &socks_proxy, NULL, client, fd);
	else
		client_start(&protocols->clients, &dns_over_tcp, &protocols->dns, client, fd);
}

static void on_client_closed(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	clients_on_closed(&protocols->clients, message->of_client.id);
}

static void on_client_cut(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	clients_on_cut(&protocols->clients, message->of_client.id);
}

static void on_reached(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	clients_on_reached(&protocols->clients, &message->reached, fd);
}

/* Large buffers come and go with each read of an opened connection. By default, malloc would map each anew. */
static void on_authority(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_MAX);
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_MAX);
	if (!authority_load(&protocols->opener.authority, *fd))
		ev_break(protocols->loop.ev, EVBREAK_ALL);
}

static void on_open(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	sessions_on_plan(&protocols->clients, &message->open);
}

static void on_judged(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	sessions_on_judged(&protocols->clients, &message->judged);
}

static void on_resolved(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	dns_server_on_answer(&protocols->dns, &message->resolved, message->payload);
}

static void on_scan(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	scans_answer(&protocols->bridge, &message->scan, message->payload);
}

static void on_sync(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	clients_catch_up(&protocols->clients);
	channel_send(&protocols->bridge, message, NULL);
}

static void on_drain(void *owner, const struct message *message, int *fd)
{
	struct protocols *protocols = owner;
	clients_catch_up(&protocols->clients);
	clients_drain(&protocols->clients);
}

static void on_bridge_lost(void *owner)
{
	struct protocols *protocols = owner;
	ev_break(protocols->loop.ev, EVBREAK_ALL);
}

static const struct message_rule from_bridge[] = {
	{ MSG_DNS_SOCKET, PHASE_SERVING, on_dns_socket, .brings_fd = true },
	{ MSG_DIAG_SOCKET, PHASE_SERVING, on_diag_socket, .brings_fd = true },
	{ MSG_NEW_CLIENT, PHASE_SERVING, on_new_client, .brings_fd = true },
	{ MSG_CLIENT_CLOSED, PHASE_SERVING, on_client_closed },
	{ MSG_CLIENT_CUT, PHASE_SERVING, on_client_cut },
	{ MSG_REACHED, PHASE_SERVING, on_reached, .brings_fd = true },
	{ MSG_AUTHORITY, PHASE_SERVING, on_authority, .brings_fd = true },
	{ MSG_OPEN, PHASE_SERVING, on_open },
	{ MSG_JUDGED, PHASE_SERVING, on_judged },
	{ MSG_RESOLVED, PHASE_SERVING, on_resolved },
	{ MSG_SCAN, PHASE_SERVING, on_scan },
	{ MSG_SYNC, PHASE_SERVING, on_sync },
	{ MSG_DRAIN, PHASE_SERVING, on_drain },
};

static int acquire(struct protocols *protocols, struct fault *fault)
{
	int result = fd_close_others((int[]){ protocols->bridge.fd, STDERR_FILENO }, 2)
	                     ?: socket_loop_open(&protocols->loop);
	if (result < 0)
		return fault_set(fault, -result, NULL, "cannot start the protocols process");
	protocols->bridge.large_buffer = protocols->large_buffer;
	protocols->clients.loop = &protocols->loop;
	protocols->dns.loop = protocols->loop.ev;
	protocols->clients.bridge = protocols->dns.bridge = &protocols->bridge;
	return 0;
}

int protocols_main(int *bridge, const struct secrets *secrets, int (*confine)(struct fault *fault))
{
	static const struct protocol bridge_protocol = { from_bridge, COUNT(from_bridge), on_bridge_lost };
	static struct protocols protocols; /* too large for the stack */
	struct fault fault;
	protocols.opener.secrets = secrets;
	channel_open(&protocols.bridge, bridge, &bridge_protocol, &protocols);
	if (acquire(&protocols, &fault) < 0 || confine(&fault) < 0) {
		channel_send_fault(&protocols.bridge, &fault);
		return EXIT_FAILURE;
	}
	channel_start(&protocols.bridge, protocols.loop.ev);
	channel_send(&protocols.bridge, &(struct message){ MSG_READY }, NULL);
	ev_run(protocols.loop.ev, 0);
	return EXIT_SUCCESS;
}
