/* Joins two TCP sockets so that each peer sees what the other did: its bytes, its half-close and its reset. */
#pragma once

#include "nsbridge/hub.h"

/* Takes both sockets, which are non-blocking. The relay frees itself. */
void relay_start(struct hub *hub, int *inner, int *outer);
