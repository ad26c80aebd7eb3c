/* A connect that would leave the jail, from when the gate asks the bridge until the connection stands or has failed. */
#pragma once

#include "seccomp/gate.h"

/* Both take the call. */
void question_ask_tcp(struct gate *gate, struct call *call, const struct endpoint *to);
/* `request` is a MSG_UNIX. If the bridge allows it, the call is passed. */
void question_ask_unix(struct gate *gate, struct call *call, struct message request);

void question_on_pending(struct gate *gate, const struct message *message);
void question_on_answer(struct gate *gate, const struct message *message, int *fd);
