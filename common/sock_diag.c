#include "common/sock_diag.h"

#include "common/fd.h"
#include "common/netlink.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/sysmacros.h>

enum {
	KERNEL_MINOR_BITS = 20,
};

static void copy_reply(struct nlmsghdr *reply, void *out)
{
	if (nlmsg_valid_hdr(reply, sizeof(struct inet_diag_msg)))
		memcpy(out, nlmsg_data(reply), sizeof(struct inet_diag_msg));
}

/* A lookup by address costs one hash probe, where a dump would walk a table that all namespaces share. */
static int look_up(struct nl_sock *diag, const struct endpoint *local, const struct endpoint *remote,
                   struct inet_diag_msg *out)
{
	struct inet_diag_req_v2 body = {
		.sdiag_family = (uint8_t)address_family(&local->address),
		.sdiag_protocol = IPPROTO_TCP,
		.idiag_states = ~0U,
		.id.idiag_sport = htons(local->port),
		.id.idiag_dport = htons(remote->port),
		.id.idiag_if = 1, /* lo, so that sockets bound to it are found too */
		.id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
	};
	memcpy(body.id.idiag_src, address_raw(&local->address), address_raw_size(&local->address));
	memcpy(body.id.idiag_dst, address_raw(&remote->address), address_raw_size(&remote->address));
	return netlink_ask(diag, netlink_request(SOCK_DIAG_BY_FAMILY, 0, &body, sizeof(body)), copy_reply, out);
}

int sock_diag_tcp_state(struct nl_sock *diag, const struct endpoint *local, const struct endpoint *remote)
{
	struct inet_diag_msg found = { 0 };
	return look_up(diag, local, remote, &found) ?: found.idiag_state;
}

static int look_up_peer(struct nl_sock *diag, int fd, struct inet_diag_msg *out)
{
	union socket_address raw = { 0 };
	socklen_t length = sizeof(raw);
	struct endpoint own, peer;
	if (getpeername(fd, &raw.any, &length) < 0 || !endpoint_from_socket_address(&raw, length, &peer))
		return -ENOTCONN;
	return endpoint_of_socket(fd, &own) ?: look_up(diag, &peer, &own, out);
}

int sock_diag_peer_unread(struct nl_sock *diag, int fd)
{
	struct inet_diag_msg found = { 0 };
	return look_up_peer(diag, fd, &found) ?: (int)found.idiag_rqueue;
}

int sock_diag_peer_unsent(struct nl_sock *diag, int fd)
{
	struct inet_diag_msg found = { 0 };
	return look_up_peer(diag, fd, &found) ?: (int)found.idiag_wqueue;
}

/* A socket has no inode before it is accepted, too. And in place of one that is gone, a listener may be found. */
bool sock_diag_peer_has_closed(struct nl_sock *diag, int fd)
{
	struct inet_diag_msg found = { 0 };
	int result = look_up_peer(diag, fd, &found);
	if (result < 0)
		return result == -ENOENT;
	bool may_be_unaccepted = found.idiag_state == TCP_ESTABLISHED || found.idiag_state == TCP_CLOSE_WAIT ||
	                         found.idiag_state == TCP_SYN_RECV;
	return found.idiag_state == TCP_LISTEN || (!found.idiag_inode && !may_be_unaccepted);
}

int sock_diag_listens(struct nl_sock *diag, const struct endpoint *at)
{
	int state = sock_diag_tcp_state(diag, at, &(struct endpoint){ .address = at->address });
	/* A kernel without IPv6 calls the question invalid. */
	if (state == -ENOENT || (state == -EINVAL && !address_is_v4(&at->address)))
		return 0;
	return state < 0 ? state : state == TCP_LISTEN;
}

/* A kernel without the module answers "no such socket" to every lookup, so only finding a real one proves anything. */
static int find_own_listener(struct nl_sock *diag)
{
	struct endpoint at = { .address = ADDRESS_V4(0, 0, 0, 0) };
	AUTO_CLOSE int fd = endpoint_socket(&at, SOCK_STREAM);
	if (fd < 0)
		return fd;
	int result = listen(fd, 0) < 0 ? -errno : endpoint_of_socket(fd, &at);
	at.address = LOOPBACK_V4;
	if (result == 0)
		result = sock_diag_listens(diag, &at);
	return result == 0 ? -ENOENT : result;
}

int sock_diag_open(bool prove, struct nl_sock **out, struct fault *fault)
{
	int result = netlink_open(NETLINK_SOCK_DIAG, out);
	if (result == 0 && prove)
		result = find_own_listener(*out);
	if (result < 0)
		return fault_set(fault, -result, "sudo modprobe -a inet_diag tcp_diag unix_diag",
		                 "the kernel does not tell which sockets listen (sock_diag)");
	return 0;
}

struct listener_visitor {
	void (*visit)(void *owner, const struct endpoint *at, uint64_t inode);
	void *owner;
};

static void visit_listener(struct nlmsghdr *reply, void *context)
{
	const struct listener_visitor *visitor = context;
	struct inet_diag_msg found = { 0 };
	copy_reply(reply, &found);
	struct endpoint at = { address_from(found.idiag_family, found.id.idiag_src), ntohs(found.id.idiag_sport) };
	visitor->visit(visitor->owner, &at, found.idiag_inode);
}

int sock_diag_each_listener(struct nl_sock *diag, void (*visit)(void *owner, const struct endpoint *at, uint64_t inode),
                            void *owner)
{
	static const uint8_t families[] = { AF_INET, AF_INET6 };
	int result = 0;
	for (size_t i = 0; result == 0 && i < COUNT(families); i++) {
		struct inet_diag_req_v2 body = { families[i], IPPROTO_TCP, .idiag_states = 1U << TCP_LISTEN };
		result = netlink_ask(diag, netlink_request(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, &body, sizeof(body)),
		                     visit_listener, &(struct listener_visitor){ visit, owner });
	}
	return result;
}

struct abstract_visitor {
	uid_t user;
	void (*visit)(void *owner, struct bytes name, bool is_listening);
	void *owner;
};

static void visit_abstract(struct nlmsghdr *reply, void *context)
{
	const struct abstract_visitor *visitor = context;
	const struct unix_diag_msg *found = nlmsg_data(reply);
	const struct nlattr *name = nlmsg_find_attr(reply, sizeof(*found), UNIX_DIAG_NAME);
	const struct nlattr *user = nlmsg_find_attr(reply, sizeof(*found), UNIX_DIAG_UID);
	if (!name || !user || nla_get_u32(user) != visitor->user)
		return;
	struct bytes text = { nla_data(name), (size_t)nla_len(name) };
	uint8_t first;
	if (bytes_u8(&text, &first) && !first)
		visitor->visit(visitor->owner, text, found->udiag_state == TCP_LISTEN);
}

int sock_diag_each_abstract(struct nl_sock *diag, uid_t user,
                            void (*visit)(void *owner, struct bytes name, bool is_listening), void *owner)
{
	struct unix_diag_req body = { .sdiag_family = AF_UNIX,
		                      .udiag_states = 1U << TCP_LISTEN | 1U << TCP_CLOSE,
		                      .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_UID };
	return netlink_ask(diag, netlink_request(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, &body, sizeof(body)), visit_abstract,
	                   &(struct abstract_visitor){ user, visit, owner });
}

struct unix_search {
	const struct stat *file;
	bool found;
};

static void compare_file(struct nlmsghdr *reply, void *context)
{
	struct unix_search *search = context;
	const struct nlattr *attribute = nlmsg_find_attr(reply, sizeof(struct unix_diag_msg), UNIX_DIAG_VFS);
	if (!attribute)
		return;
	const struct unix_diag_vfs *vfs = nla_data(attribute);
	dev_t device =
	        makedev(vfs->udiag_vfs_dev >> KERNEL_MINOR_BITS, vfs->udiag_vfs_dev & ((1U << KERNEL_MINOR_BITS) - 1));
	search->found |= vfs->udiag_vfs_ino == search->file->st_ino && device == search->file->st_dev;
}

/* Listeners only: the accepted end of a connection to the host's socket is in this namespace, and names that file. */
int sock_diag_unix_listens(struct nl_sock *diag, const struct stat *file)
{
	struct unix_diag_req body = { .sdiag_family = AF_UNIX,
		                      .udiag_states = 1U << TCP_LISTEN,
		                      .udiag_show = UDIAG_SHOW_VFS };
	struct unix_search search = { file };
	struct nl_msg *request = netlink_request(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, &body, sizeof(body));
	return netlink_ask(diag, request, compare_file, &search) ?: search.found;
}
