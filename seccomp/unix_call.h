/* Connects to unix sockets. A network namespace does not stop those that go by path, so here the gate is the wall. */
#pragma once

#include "seccomp/gate.h"

bool unix_call_has_path(const struct call *call);

/* Both take the call. The first finds the file once, has it judged unless it is the jail's, and connects to it. */
void unix_call_route(struct gate *gate, struct call *call);
/* For an address that the namespace does confine, abstract or netlink: connects with the caller's credentials. */
void unix_call_pass(struct call *call);
