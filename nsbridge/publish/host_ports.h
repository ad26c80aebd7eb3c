/*
 * The host's sockets for a published port.
 *
 * Such a socket is either open, and then listens, or reserved. A reserved one is only bound: clients are refused, as
 * by a dead service, and no other program can take the port.
 */
#pragma once

#include "policy/publication.h"

/*
 * Gives one reserved socket or, for localhost, two; none for a range. The caller closes them, also after a failure.
 * `command` is how the user has asked for it, for the remedy.
 */
int host_ports_reserve(const struct publication *item, const char *command, int *first, int *second,
                       struct fault *fault);

/* Returns a negative errno on failure. */
int host_port_open(int fd);
/* Makes it reserved again, and resets the clients that were not accepted. */
void host_port_shut(int fd);
