/* Questions to the kernel over netlink. It answers before the question's send() returns, so nothing here waits. */
#pragma once

#include <netlink/attr.h>
#include <netlink/msg.h>

/* These return a negative errno on failure. The socket is freed with nl_socket_free(). */
int netlink_open(int protocol, struct nl_sock **out);
/* For a socket that another process has opened, which is non-blocking. */
int netlink_adopt(int protocol, int *fd, struct nl_sock **out);

/* NULL if memory ran out, which the two functions below pass on. */
struct nl_msg *netlink_request(int type, int flags, void *header, size_t size);
void netlink_put(struct nl_msg *request, int attribute, const void *value, size_t size);

/*
 * Sends the request and frees it. `visit`, which may be NULL, gets each reply to this very request. -EIO means that the
 * exchange itself failed.
 */
int netlink_ask(struct nl_sock *socket, struct nl_msg *request, void (*visit)(struct nlmsghdr *reply, void *context),
                void *context);
