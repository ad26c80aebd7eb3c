/*
 * The process named jaild-monitor: the parent of one command of `jaild exec`, inside the jail.
 *
 * It takes the command's descriptors from the client, passes signals on, and says when the command stops or ends. If
 * the client dies first, it kills all that the command has started. Until then it adopts the command's orphans, which
 * is how the launcher knows whose a denial is.
 *
 * It leads a session of its own, with a terminal whose master the client holds (jaild/exec/terminal.h). The command
 * gets its own process group in that. Were it the leader itself, the kernel would discard its Ctrl-Z.
 *
 * What the command leaves running may go on writing to that terminal. So the monitor stays for as long as the terminal
 * is open, and copies the output to the user's.
 */
#pragma once

#include "gate/config.h"

enum {
	EXEC_DESCRIPTORS_MAX = 1024, /* that one command inherits */
};

/* The whole life of the process. It takes its end of the channel to the client, and returns its exit status. */
int monitor_main(const struct gate_config *config, int *client);

/* Tells the client why it gets no monitor. */
void monitor_refuse(int *client, int error);
