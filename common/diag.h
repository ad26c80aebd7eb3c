/* Asks the kernel about the sockets of one network namespace, without touching any of them. */
#pragma once

#include "common/endpoint.h"
#include "common/fault.h"

#include <sys/stat.h>

/* Opens a sock_diag socket for the current namespace. `prove` tests it on a short-lived listener: for jails only. */
int diag_open(bool prove, struct fault *fault);

/* The TCP state of the socket that a segment from `remote` to `local` would reach; -ENOENT if there is none. */
int diag_tcp_state(int diag, const struct endpoint *local, const struct endpoint *remote);

/* How many bytes the peer of a TCP socket has yet to read, if that is in this namespace too; else a negative errno. */
int diag_peer_unread(int diag, int fd);

/* 1 if a TCP connect to `at` would find a listener, 0 if not, or a negative errno. */
int diag_listens(int diag, const struct endpoint *at);

/* 1 if a unix socket of this namespace listens on that very file, 0 if none is known to, or a negative errno. */
int diag_unix_listens(int diag, const struct stat *file);
