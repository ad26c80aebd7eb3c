/* The front end for --publish: connections to a port of the host are relayed to a server inside. */
#pragma once

#include "nsbridge/hub.h"

/* Binds every port, before the bridge is confined. */
int publish_open(struct hub *hub, struct fault *fault);
void publish_close(struct hub *hub);
