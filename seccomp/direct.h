/* --direct: the caller gets the host's socket in place of its own, and no byte is relayed. */
#pragma once

#include "seccomp/call.h"

/* Whether the socket is unbound, and dials localhost in its own address family. */
bool direct_is_possible(const struct call *call, const struct endpoint *to);

/* Takes the call and the host's socket, which is connected. */
void direct_swap(struct call *call, int *host);
