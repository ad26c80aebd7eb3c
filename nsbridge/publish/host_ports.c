#include "nsbridge/publish/host_ports.h"

#include "common/fd.h"

#include <errno.h>
#include <stdio.h>

/* SO_REUSEADDR gets past the connections of an earlier listener. But while it is set, others can bind the port too. */
int host_port_open(int fd)
{
	return fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) ?: listen(fd, SOMAXCONN) < 0 ? -errno : 0;
}

void host_port_shut(int fd)
{
	fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 0);
	shutdown(fd, SHUT_RD);
}

/* The kernel goes on treating the port as shared unless the socket has listened once. */
static int reserve_at(const struct endpoint *at)
{
	AUTO_CLOSE int fd = endpoint_socket(at, SOCK_STREAM);
	if (fd < 0)
		return fd;
	if (!address_is_v4(&at->address)) /* so that 0.0.0.0 and [::] can both be given */
		fd_set_option(fd, SOL_IPV6, IPV6_V6ONLY, 1);
	int result = fd_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) ?: endpoint_bind(fd, at) ?: host_port_open(fd);
	if (result < 0)
		return result;
	host_port_shut(fd);
	return fd_move(&fd);
}

static int refuse(const struct endpoint *at, uint16_t jail_port, const char *command, int error, struct fault *fault)
{
	char address[ADDRESS_TEXT_MAX], where[DESTINATION_TEXT_MAX], remedy[256] = "an address of this machine";
	if (error != EADDRNOTAVAIL)
		snprintf(remedy, sizeof(remedy), "another port of the host%s: %s HOST_PORT:%u",
		         error == EACCES ? ", above 1023" : "", command, jail_port);
	return fault_set(fault, error, remedy, "cannot publish on %s",
	                 host_port_format(address_format(&at->address, address), at->port, where));
}

/* Port 0 is never taken, so only the address can be at fault. */
static int check_range(const struct publication *item, const char *command, struct fault *fault)
{
	AUTO_CLOSE int fd = endpoint_socket(&item->host, SOCK_STREAM);
	int result = fd < 0 ? fd : endpoint_bind(fd, &(struct endpoint){ item->host.address });
	return result < 0 ? refuse(&item->host, item->jail_port, command, -result, fault) : 0;
}

int host_ports_reserve(const struct publication *item, const char *command, int *first, int *second,
                       struct fault *fault)
{
	if (item->last_port)
		return check_range(item, command, fault);
	struct endpoint at = item->host;
	if ((*first = reserve_at(&at)) < 0)
		return refuse(&at, item->jail_port, command, -*first, fault);
	if (!item->on_loopback)
		return 0;
	at.address = LOOPBACK_V6;
	*second = reserve_at(&at);
	bool lacks_ipv6 = *second == -EAFNOSUPPORT || *second == -EADDRNOTAVAIL;
	return *second < 0 && !lacks_ipv6 ? refuse(&at, item->jail_port, command, -*second, fault) : 0;
}
