/* The jail's nameserver, on UDP and, as dns_service, on TCP. */
#pragma once

#include "nsbridge/hub.h"

/* A handler for the gate's channel. */
void nameserver_on_socket(void *owner, const struct message *message, int *fd);
