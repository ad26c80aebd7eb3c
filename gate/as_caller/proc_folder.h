/*
 * A calling thread's folder in /proc, and its status.
 *
 * To find those takes longer than most calls do themselves, so each thread of the gate's keeps them open for its last
 * few callers. A descriptor stays with its thread, and fails once that has ended, even if the id is used again.
 */
#pragma once

#include <sys/types.h>

/* Gives the text of the status, to be freed. Returns the folder, which is lent until this thread's next call. */
int proc_folder_read_status(pid_t thread, char **status);
