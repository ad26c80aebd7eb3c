/*
 * Tells whether a signal was sent to this process alone, or to its whole process group.
 *
 * The kernel does not say. So a child waits in the group with every signal blocked, and /proc shows what it has been
 * sent. The kernel serves the newest members of a group first, so the child has a signal before its parent does. Only
 * the child itself could clear a pending signal, so once it has one, it is replaced.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct witness {
	pid_t pid;     /* -1 if no process could be started: then no signal seems to be the group's */
	uint64_t seen; /* by earlier ones, and not yet asked about */
};

/*
 * The caller has every signal blocked, and does not ignore SIGCHLD, so that the witness's pid stays its own until it is
 * reaped. It sees to that before it forks any child: to set SIGCHLD's default action discards one that is pending.
 */
void witness_start(struct witness *witness);
bool witness_saw(struct witness *witness, int number);
void witness_stop(struct witness *witness);
