/* Sockets inside the jail that the gate makes for the bridge, which cannot. */
#pragma once

#include "seccomp/gate.h"

/* Binds the UDP port of each nameserver, and passes the sockets on. */
void errand_open_nameservers(struct gate *gate);

/* Answers a MSG_DIAL_INSIDE. */
void errand_dial_inside(struct gate *gate, const struct message *request);
