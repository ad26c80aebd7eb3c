/* The command's process, from the fork to the exec. It does not run until the gate has shown that it can serve it. */
#pragma once

#include "jaild/heritage.h"
#include "jaild/options.h"

struct command_process {
	pid_t pid;
	int channel;
};

int command_fork(const struct options *options, const struct heritage *heritage, struct command_process *out,
                 struct fault *fault);

/* Waits until the process is confined. Returns the descriptor on which its connects arrive. */
int command_take_listener(const struct command_process *command, struct fault *fault);

/* Lets it run. */
void command_release(struct command_process *command);
