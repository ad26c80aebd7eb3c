#include "seccomp/gate.h"

#include "common/diag.h"
#include "common/fd.h"
#include "seccomp/question.h"
#include "seccomp/unix_call.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

enum home {
	HOME_JAIL,
	HOME_NESTED, /* a namespace made inside the jail, which has no way out of its own */
	HOME_OUTSIDE,
};

static uint64_t namespace_of(int fd)
{
	uint64_t id = 0;
	getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &id, &(socklen_t){ sizeof(id) });
	return id;
}

static enum home home_of(const struct gate *gate, int fd)
{
	if (namespace_of(fd) == gate->namespace_id)
		return HOME_JAIL;
	/* This takes CAP_NET_ADMIN over the socket's namespace, which the gate has only below its user namespace. */
	AUTO_CLOSE int namespace = ioctl(fd, SIOCGSKNS);
	return namespace >= 0 ? HOME_NESTED : HOME_OUTSIDE;
}

/* Connecting it, even to nothing, would let the caller aim a socket of the host's elsewhere. */
static void refuse_outside_socket(struct call *call, int domain)
{
	union socket_address peer;
	bool connected = getpeername(call->fd, &peer.any, &(socklen_t){ sizeof(peer) }) == 0;
	bool is_repeat = call->to.any.sa_family == domain && fd_option(call->fd, SOL_SOCKET, SO_TYPE) == SOCK_STREAM;
	int error = !is_repeat ? 0 : connected ? EISCONN : fd_option(call->fd, SOL_SOCKET, SO_ERROR);
	call_answer(call, error > 0 ? -error : -EACCES);
}

int gate_listens(struct gate *gate, const struct address *address, uint16_t port)
{
	struct endpoint at = { *address, port };
	return door_is_stalled(&gate->stalls, &at) ? 0 : diag_listens(gate->diag, &at);
}

int gate_is_inside(struct gate *gate, const struct endpoint *to)
{
	const struct address *address = &to->address;
	if (address_is_localhost(address))
		return gate_listens(gate, &LOOPBACK_V4, to->port) ?: gate_listens(gate, &LOOPBACK_V6, to->port);
	if (address_equal(address, &JAIL_OWN_V4) || address_equal(address, &JAIL_OWN_V6))
		return 1;
	/* A wildcard listener matches every address, but only the jail's own count. */
	if (address_is_loopback(address) || address_list_has(&gate->own_addresses, address))
		return gate_listens(gate, address, to->port);
	return 0;
}

/* Whether the kernel would send a SYN. If not, it has the right answer ready, as for a second connect(). */
static bool would_dial(const struct call *call, int domain, struct endpoint *to)
{
	if (call->to.any.sa_family != domain || !endpoint_from_socket_address(&call->to, call->to_length, to) ||
	    to->port == 0 || fd_option(call->fd, SOL_SOCKET, SO_PROTOCOL) != IPPROTO_TCP)
		return false;
	if (domain == AF_INET6 && address_is_v4(&to->address) && fd_option(call->fd, SOL_IPV6, IPV6_V6ONLY))
		return false;
	struct pollfd state = { call->fd, POLLIN | POLLOUT, 0 };
	return poll(&state, 1, 0) == 1 && state.revents == (POLLOUT | POLLHUP); /* closed, and with no past */
}

static bool is_service(const struct gate *gate, const struct endpoint *to)
{
	if (address_equal(&to->address, &JAIL_PROXY))
		return to->port == JAIL_HTTP_PORT || to->port == JAIL_SOCKS_PORT;
	return to->port == DNS_PORT && address_list_has(&gate->nameservers, &to->address);
}

static void connect_to_service(struct gate *gate, struct call *call, const struct endpoint *to)
{
	int progress = 0;
	int peer = door_open(&gate->stalls, call, to, &progress);
	if (peer < 0) {
		call_answer(call, peer);
		return;
	}
	channel_send(&gate->bridge, &(struct message){ .type = MSG_CLIENT, .to = *to, .caller = call->who }, &peer);
	call_finish(call, progress);
}

static void route_ip(struct gate *gate, struct call *call, int domain)
{
	struct endpoint to;
	if (!would_dial(call, domain, &to)) {
		call_pass(call);
		return;
	}
	int inside = gate_is_inside(gate, &to);
	if (inside) {
		call_finish(call, inside < 0 ? inside : call_try(call));
		return;
	}
	if (address_is_unspecified(&to.address)) {
		to.address = address_loopback_of(&to.address);
		if (domain == AF_INET)
			memcpy(&call->to.v4.sin_addr, address_raw(&to.address), sizeof(struct in_addr));
		else
			memcpy(&call->to.v6.sin6_addr, to.address.bytes, sizeof(struct in6_addr));
	}
	if (is_service(gate, &to))
		connect_to_service(gate, call, &to);
	else
		question_ask_tcp(gate, call, &to);
}

static void on_notified(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct gate *gate = watcher->data;
	struct call *call = call_receive(&gate->calls);
	if (gate->calls.met_unreachable)
		gate_tell(gate, "a program that may be run but not read cannot connect: make its file readable");
	gate->calls.met_unreachable = false;
	if (!call)
		return;
	int domain = fd_option(call->fd, SOL_SOCKET, SO_DOMAIN);
	if (domain < 0) {
		call_answer(call, domain);
		return;
	}
	enum home home = home_of(gate, call->fd);
	if (domain == AF_UNIX && unix_call_has_path(call))
		unix_call_route(gate, call);
	else if (home == HOME_OUTSIDE)
		refuse_outside_socket(call, domain);
	else if (domain != AF_INET && domain != AF_INET6)
		unix_call_pass(call);
	else if (home == HOME_NESTED)
		call_pass(call);
	else
		route_ip(gate, call, domain);
}

void gate_tell(struct gate *gate, const char *text)
{
	channel_send(&gate->bridge, &(struct message){ .type = MSG_NOTICE, .text = text }, NULL);
}

int gate_open(struct gate *gate, struct fault *fault)
{
	gate->diag = diag_open(true, fault);
	if (gate->diag < 0)
		return gate->diag;
	gate->namespace_id = namespace_of(gate->diag);
	if (!gate->namespace_id)
		return fault_set(fault, 0, "Linux 5.14 or later",
		                 "this kernel is too old to tell which namespace a socket is in (SO_NETNS_COOKIE)");
	return 0;
}

void gate_serve(struct gate *gate, int *listener)
{
	calls_start(&gate->calls, gate->loop, listener);
	ev_io_init(&gate->notified, on_notified, gate->calls.listener, EV_READ);
	gate->notified.data = gate;
	ev_io_start(gate->loop, &gate->notified);
}

void gate_stop(struct gate *gate)
{
	ev_io_stop(gate->loop, &gate->notified);
}
