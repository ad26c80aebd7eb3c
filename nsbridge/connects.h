/* The front end for connect() calls, which the gate brings one message at a time. */
#pragma once

#include "nsbridge/hub.h"

/* Each is a handler for the gate's channel, whose owner is the hub. */
void connects_on_connect(void *owner, const struct message *message, int *fd);
void connects_on_unix(void *owner, const struct message *message, int *fd);
/* MSG_STREAM, and MSG_CANCEL, which has no socket. */
void connects_on_stream(void *owner, const struct message *message, int *fd);
