#include "seccomp/errands.h"

#include "common/fd.h"

#include <errno.h>

void errand_open_nameservers(struct gate *gate)
{
	for (size_t i = 0; i < gate->nameservers.count; i++) {
		int fd = door_bind(&(struct endpoint){ gate->nameservers.items[i], DNS_PORT }, SOCK_DGRAM);
		if (fd >= 0) /* else its family is missing here, and clients go on to the next */
			channel_send(&gate->bridge, &(struct message){ .type = MSG_DNS_SOCKET }, &fd);
	}
}

static bool find_server(struct gate *gate, const struct message *request, struct endpoint *to)
{
	if (!address_is_unspecified(&to->address))
		return gate_is_inside(gate, to) > 0;
	struct address_list places = { 2, { LOOPBACK_V4, LOOPBACK_V6 } };
	if (request->route == ROUTE_PUBLISH) {
		address_list_add(&places, &JAIL_OWN_V4);
		for (size_t i = 0; i < gate->own_addresses.count; i++)
			address_list_add(&places, &gate->own_addresses.items[i]);
	}
	for (size_t i = 0; i < places.count; i++) {
		to->address = places.items[i];
		if (gate_listens(gate, &to->address, to->port) > 0)
			return true;
	}
	return false;
}

void errand_dial_inside(struct gate *gate, const struct message *request)
{
	struct endpoint to = request->to;
	int fd = find_server(gate, request, &to) ? endpoint_socket(&to, SOCK_STREAM) : -ENOENT;
	int result = fd < 0 ? fd : endpoint_connect(fd, &to);
	if (result < 0 && result != -EINPROGRESS)
		fd_close(&fd);
	channel_send(&gate->bridge, &(struct message){ .type = MSG_INSIDE, .id = request->id, .value = -result }, &fd);
}
