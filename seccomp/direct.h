/* --direct: the caller gets the host's socket in place of its own, and no byte is relayed. */
#pragma once

#include "seccomp/call.h"

/* Whether the caller could not tell the difference, but for epoll registrations and copies made before the call. */
bool direct_is_possible(const struct call *call, const struct endpoint *to);

/* Takes the call and the host's socket, which is connected. */
void direct_swap(struct call *call, int *host);
