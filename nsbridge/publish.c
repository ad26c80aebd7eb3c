#include "nsbridge/publish.h"

#include "common/fd.h"
#include "nsbridge/inward.h"
#include "nsbridge/relay.h"

#include <errno.h>
#include <stdio.h>

static const double PAUSE_SECONDS = 0.1; /* out of descriptors, a listener stays readable and would spin */

struct port {
	struct hub *hub;
	ev_io listener;
	ev_timer pause;
	uint16_t jail_port;
};

struct visit {
	struct job job;
	int fd;
	struct inward inward;
	struct dial dial;
};

static struct port ports[2 * PUBLICATIONS_MAX];
static size_t port_count;

static void visit_free(void *owner)
{
	struct visit *visit = owner;
	inward_stop(&visit->inward);
	dial_stop(&visit->dial);
	fd_reset(&visit->fd);
	job_end(visit->inward.hub, &visit->job);
	free(visit);
}

static void on_inside(void *owner, int result)
{
	struct visit *visit = owner;
	if (result >= 0)
		relay_start(visit->inward.hub, &result, &visit->fd);
	if (result != -EINPROGRESS)
		visit_free(visit);
}

static void on_pause(struct ev_loop *loop, ev_timer *timer, int events)
{
	ev_timer_stop(loop, timer);
	ev_io_start(loop, &((struct port *)timer->data)->listener);
}

static void on_visitor(struct ev_loop *loop, ev_io *listener, int events)
{
	struct port *port = listener->data;
	int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
		ev_io_stop(loop, listener);
		timer_restart(loop, &port->pause, PAUSE_SECONDS);
	}
	struct visit *visit = fd >= 0 && hub_has_room(port->hub) ? malloc(sizeof(*visit)) : NULL;
	if (!visit) {
		fd_reset(&fd);
		return;
	}
	*visit = (struct visit){ .fd = fd, .inward = { port->hub, 0, &visit->dial, on_inside, visit } };
	job_start(port->hub, &visit->job, visit_free, visit);
	on_inside(visit, inward_start(&visit->inward, &(struct endpoint){ .port = port->jail_port }, ROUTE_PUBLISH));
}

static int open_port(struct hub *hub, const struct endpoint *at, uint16_t jail_port)
{
	AUTO_CLOSE int fd = endpoint_socket(at, SOCK_STREAM);
	if (fd < 0)
		return fd;
	if (!address_is_v4(&at->address)) /* so that 0.0.0.0 and [::] can both be given */
		fd_set_option(fd, SOL_IPV6, IPV6_V6ONLY, 1);
	int result = fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) ?: endpoint_bind(fd, at);
	if (result < 0 || listen(fd, SOMAXCONN) < 0)
		return result ?: -errno;
	struct port *port = &ports[port_count++];
	*port = (struct port){ .hub = hub, .jail_port = jail_port };
	ev_io_init(&port->listener, on_visitor, fd_move(&fd), EV_READ);
	ev_init(&port->pause, on_pause);
	port->listener.data = port->pause.data = port;
	ev_io_start(hub->loop, &port->listener);
	return 0;
}

static int refuse(const struct endpoint *at, uint16_t jail_port, int error, struct fault *fault)
{
	char address[ADDRESS_TEXT_MAX], where[DESTINATION_TEXT_MAX], remedy[128] = "an address of this machine";
	if (error != EADDRNOTAVAIL)
		snprintf(remedy, sizeof(remedy), "another port of the host%s: --publish HOST_PORT:%u",
		         error == EACCES ? ", above 1023" : "", jail_port);
	return fault_set(fault, error, remedy, "cannot publish on %s",
	                 host_port_format(address_format(&at->address, address), at->port, where));
}

int publish_open(struct hub *hub, struct fault *fault)
{
	const struct publications *list = &hub->config->settings->publications;
	for (const struct publication *item = list->items; item < list->items + list->count; item++) {
		struct endpoint at = item->host;
		int result = open_port(hub, &at, item->jail_port);
		if (result == 0 && item->on_loopback) {
			at.address = LOOPBACK_V6;
			result = open_port(hub, &at, item->jail_port);
			if (result == -EAFNOSUPPORT || result == -EADDRNOTAVAIL) /* the host has no IPv6 */
				result = 0;
		}
		if (result < 0)
			return refuse(&at, item->jail_port, -result, fault);
	}
	return 0;
}

void publish_close(struct hub *hub)
{
	for (; port_count; port_count--) {
		struct port *port = &ports[port_count - 1];
		ev_timer_stop(hub->loop, &port->pause);
		ev_io_stop(hub->loop, &port->listener);
		fd_close(&(int){ port->listener.fd });
	}
}
