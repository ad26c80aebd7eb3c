#include "common/diag.h"

#include "common/fd.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/sysmacros.h>

enum {
	KERNEL_MINOR_BITS = 20
};

static int error_of(const struct nlmsghdr *reply)
{
	return ((const struct nlmsgerr *)NLMSG_DATA(reply))->error;
}

/* A lookup by address costs one hash probe, where a dump would walk a table that all namespaces share. */
static int look_up(int diag, const struct endpoint *local, const struct endpoint *remote, struct inet_diag_msg *out)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		.header = { .nlmsg_len = sizeof(request),
		            .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		            .nlmsg_flags = NLM_F_REQUEST },
		.body = { .sdiag_family = (uint8_t)address_family(&local->address),
		          .sdiag_protocol = IPPROTO_TCP,
		          .idiag_states = ~0U,
		          .id = { .idiag_sport = htons(local->port),
		                  .idiag_dport = htons(remote->port),
		                  .idiag_if = 1, /* lo, so that sockets bound to it are found too */
		                  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	memcpy(request.body.id.idiag_src, address_raw(&local->address), address_raw_size(&local->address));
	memcpy(request.body.id.idiag_dst, address_raw(&remote->address), address_raw_size(&remote->address));
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply;
	if (send(diag, &request, sizeof(request), 0) < 0 || recv(diag, &reply, sizeof(reply), MSG_DONTWAIT) < 0)
		return -errno;
	*out = reply.body;
	return reply.header.nlmsg_type == NLMSG_ERROR ? error_of(&reply.header) : 0;
}

int diag_tcp_state(int diag, const struct endpoint *local, const struct endpoint *remote)
{
	struct inet_diag_msg found = { 0 };
	return look_up(diag, local, remote, &found) ?: found.idiag_state;
}

int diag_peer_unread(int diag, int fd)
{
	union socket_address raw = { 0 };
	socklen_t length = sizeof(raw);
	struct endpoint own, peer;
	struct inet_diag_msg found = { 0 };
	if (getpeername(fd, &raw.any, &length) < 0 || !endpoint_from_socket_address(&raw, length, &peer))
		return -ENOTCONN;
	return endpoint_of_socket(fd, &own) ?: look_up(diag, &peer, &own, &found) ?: (int)found.idiag_rqueue;
}

int diag_listens(int diag, const struct endpoint *at)
{
	int state = diag_tcp_state(diag, at, &(struct endpoint){ .address = at->address });
	/* A kernel without IPv6 calls the question invalid. */
	if (state == -ENOENT || (state == -EINVAL && !address_is_v4(&at->address)))
		return 0;
	return state < 0 ? state : state == TCP_LISTEN;
}

/* A kernel without the module answers "no such socket" to every lookup, so only finding a real one proves anything. */
static int find_own_listener(int diag)
{
	struct endpoint at = { .address = ADDRESS_V4(0, 0, 0, 0) };
	AUTO_CLOSE int fd = endpoint_socket(&at, SOCK_STREAM);
	if (fd < 0)
		return fd;
	int result = listen(fd, 0) < 0 ? -errno : endpoint_of_socket(fd, &at);
	at.address = LOOPBACK_V4;
	if (result == 0)
		result = diag_listens(diag, &at);
	return result == 0 ? -ENOENT : result;
}

int diag_open(bool prove, struct fault *fault)
{
	AUTO_CLOSE int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	int result = diag < 0 ? -errno : prove ? find_own_listener(diag) : 0;
	if (result < 0)
		return fault_set(fault, -result, "sudo modprobe -a inet_diag tcp_diag unix_diag",
		                 "the kernel does not tell which sockets listen (sock_diag)");
	return fd_move(&diag);
}

static bool is_bound_to(struct nlmsghdr *reply, const struct stat *file)
{
	struct rtattr *attribute = (struct rtattr *)((struct unix_diag_msg *)NLMSG_DATA(reply) + 1);
	long left = (long)reply->nlmsg_len - (long)NLMSG_LENGTH(sizeof(struct unix_diag_msg));
	for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
		if (attribute->rta_type != UNIX_DIAG_VFS)
			continue;
		const struct unix_diag_vfs *vfs = RTA_DATA(attribute);
		dev_t device = makedev(vfs->udiag_vfs_dev >> KERNEL_MINOR_BITS,
		                       vfs->udiag_vfs_dev & ((1U << KERNEL_MINOR_BITS) - 1));
		return vfs->udiag_vfs_ino == file->st_ino && device == file->st_dev;
	}
	return false;
}

/* Listeners only: the accepted end of a connection to the host's socket is in this namespace, and names that file. */
int diag_unix_listens(int diag, const struct stat *file)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = {
		.header = { .nlmsg_len = sizeof(request),
		            .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		            .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		.body = { .sdiag_family = AF_UNIX, .udiag_states = 1U << TCP_LISTEN, .udiag_show = UDIAG_SHOW_VFS },
	};
	if (send(diag, &request, sizeof(request), 0) < 0)
		return -errno;
	for (bool found = false;;) {
		struct nlmsghdr buffer[512], *reply = buffer;
		ssize_t left = recv(diag, buffer, sizeof(buffer), MSG_DONTWAIT);
		if (left < 0)
			return -errno;
		for (; NLMSG_OK(reply, left); reply = NLMSG_NEXT(reply, left)) {
			if (reply->nlmsg_type == NLMSG_ERROR)
				return error_of(reply);
			if (reply->nlmsg_type == NLMSG_DONE)
				return found;
			found = found || is_bound_to(reply, file);
		}
	}
}
