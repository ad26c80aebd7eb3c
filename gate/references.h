/*
 * Whether a caller refers to its socket by more than the descriptor that it gave to connect(): by a copy of that, or in
 * an epoll set. Both stay with the socket when another is put under the descriptor.
 *
 * Nothing about a socket tells this, so the gate reads the caller's descriptors in /proc.
 */
#pragma once

#include "seccomp/call.h"

enum {
	REFERENCE_SEARCH_MAX =
	        256, /* descriptors of the caller's; with more, the search would cost more than it saves */
};

/* Also true if the search cannot tell. */
bool socket_has_other_references(const struct call *call);
