#include "common/netlink.h"

#include "common/fd.h"
#include "common/util.h"

#include <errno.h>

enum {
	REPLY_SIZE = 8192, /* the kernel's least for a dump. Knowing it saves libnl a peek */
	MORE_TO_COME = 1,
};

static struct nl_sock *allocate(void)
{
	struct nl_sock *socket = nl_socket_alloc();
	if (socket) {
		nl_socket_disable_auto_ack(socket);
		nl_socket_set_msg_buf_size(socket, REPLY_SIZE);
	}
	return socket;
}

int netlink_adopt(int protocol, int *fd, struct nl_sock **out)
{
	struct nl_sock *socket = allocate();
	if (!socket || nl_socket_set_fd(socket, protocol, *fd) < 0) {
		nl_socket_free(socket);
		return -EIO;
	}
	fd_move(fd);
	*out = socket;
	return 0;
}

int netlink_open(int protocol, struct nl_sock **out)
{
	struct nl_sock *socket = allocate();
	if (!socket)
		return -ENOMEM;
	if (nl_connect(socket, protocol) < 0 || nl_socket_set_nonblocking(socket) < 0) {
		int error = errno;
		nl_socket_free(socket);
		return -(error ?: EIO);
	}
	*out = socket;
	return 0;
}

struct nl_msg *netlink_request(int type, int flags, void *header, size_t size)
{
	struct nl_msg *request = nlmsg_alloc_simple(type, flags);
	if (request)
		nlmsg_append(request, header, size, NLMSG_ALIGNTO);
	return request;
}

void netlink_put(struct nl_msg *request, int attribute, const void *value, size_t size)
{
	if (request)
		nla_put(request, attribute, (int)size, value);
}

static int read_replies(struct nl_sock *socket, uint32_t sequence, void (*visit)(struct nlmsghdr *, void *),
                        void *context)
{
	AUTO_FREE unsigned char *buffer = NULL;
	int left = nl_recv(socket, &(struct sockaddr_nl){ 0 }, &buffer, NULL);
	if (left <= 0)
		return -EIO;
	for (struct nlmsghdr *reply = (struct nlmsghdr *)buffer; nlmsg_ok(reply, left);
	     reply = nlmsg_next(reply, &left)) {
		if (reply->nlmsg_seq != sequence) /* left over from a question that failed midway */
			continue;
		if (reply->nlmsg_type == NLMSG_ERROR)
			return ((const struct nlmsgerr *)nlmsg_data(reply))->error;
		if (reply->nlmsg_type != NLMSG_DONE && visit)
			visit(reply, context);
		if (reply->nlmsg_type == NLMSG_DONE || !(reply->nlmsg_flags & NLM_F_MULTI))
			return 0;
	}
	return MORE_TO_COME;
}

int netlink_ask(struct nl_sock *socket, struct nl_msg *request, void (*visit)(struct nlmsghdr *reply, void *context),
                void *context)
{
	if (!request)
		return -ENOMEM;
	int result = nl_send_auto(socket, request) < 0 ? -EIO : MORE_TO_COME;
	uint32_t sequence = nlmsg_hdr(request)->nlmsg_seq;
	nlmsg_free(request);
	while (result == MORE_TO_COME)
		result = read_replies(socket, sequence, visit, context);
	return result;
}
