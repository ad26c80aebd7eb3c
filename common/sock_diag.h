/*
 * Asks the kernel about the sockets of one network namespace, without touching any of them.
 *
 * Connecting to find out whether a server listens would show up in that server's log, and could wake it. sock_diag
 * answers from the kernel's tables instead. On most distributions it is a set of modules, which the kernel loads when
 * asked.
 */
#pragma once

#include "common/bytes.h"
#include "common/endpoint.h"
#include "common/fault.h"

#include <sys/stat.h>

struct nl_sock;

/* Opens a sock_diag socket for the current namespace. `prove` tests it on a short-lived listener: for jails only. */
int sock_diag_open(bool prove, struct nl_sock **out, struct fault *fault);

/* The TCP state of the socket that a segment from `remote` to `local` would reach; -ENOENT if there is none. */
int sock_diag_tcp_state(struct nl_sock *diag, const struct endpoint *local, const struct endpoint *remote);

/* How many bytes the peer of a TCP socket has yet to read, if that is in this namespace too; else a negative errno. */
int sock_diag_peer_unread(struct nl_sock *diag, int fd);

/* Likewise, how many bytes it has written that are not acknowledged. Its FIN counts as one. */
int sock_diag_peer_unsent(struct nl_sock *diag, int fd);

/* Whether no process holds the peer of a TCP socket any more. The peer must be in this namespace. */
bool sock_diag_peer_has_closed(struct nl_sock *diag, int fd);

/* 1 if a TCP connect to `at` would find a listener, 0 if not, or a negative errno. */
int sock_diag_listens(struct nl_sock *diag, const struct endpoint *at);

/* Calls `visit` for each TCP listener. */
int sock_diag_each_listener(struct nl_sock *diag, void (*visit)(void *owner, const struct endpoint *at, uint64_t inode),
                            void *owner);

/* Calls `visit` for each of a user's unix sockets that has an abstract name and is not connected. */
int sock_diag_each_abstract(struct nl_sock *diag, uid_t user,
                            void (*visit)(void *owner, struct bytes name, bool is_listening), void *owner);

/* 1 if a unix socket of this namespace listens on that very file, 0 if none is known to, or a negative errno. */
int sock_diag_unix_listens(struct nl_sock *diag, const struct stat *file);
