/*
 * The command's process, from the fork to the exec. It confines itself, and then waits for a MSG_READY: it does not run
 * until the gate has shown that it can serve it.
 */
#pragma once

#include "common/channel.h"
#include "gate/config.h"

struct command_process {
	pid_t pid;
	struct channel channel; /* which the exec closes */
};

int command_fork(struct command_process *out, const struct gate_config *config, const struct protocol *protocol,
                 void *owner, struct fault *fault);

/* Waits until the process is confined. Returns the descriptor on which its calls arrive. */
int command_take_listener(struct command_process *command, struct fault *fault);
