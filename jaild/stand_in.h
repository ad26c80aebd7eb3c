/*
 * Makes a process look to its parent like the command that it stands in for, by stopping and ending as that does. The
 * launcher, `jaild exec` and `jaild agent` all do so. Each keeps every signal blocked.
 */
#pragma once

#include <sys/types.h>

/* Stops with the command's signal, which is how a shell learns that its job has stopped. Returns on being continued. */
void stand_in_stop(pid_t command, int number);

/* The same for SIGTSTP, with the rest of this process group. */
void stand_in_stop_group(pid_t command);

/* Returns the exit status for the command's wait status, unless it can die of the same signal. */
int stand_in_end(int wait_status);
