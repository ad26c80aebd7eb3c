/* Other processes: what /proc tells about them, and how they ended. */
#pragma once

#include "common/fault.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	PROC_FILE_MAX = 1024 * 1024, /* a status file lists up to 65,536 groups */
	NAMESPACE_TEXT_MAX = 32,     /* of a link in /proc/PID/ns */
};

struct process_list {
	pid_t *pids;
	size_t count;
};

/* The letter that ps shows, for a process or a thread; 0 if it is gone. */
char process_state(pid_t pid);

/* 0 if it is gone. */
pid_t process_parent(pid_t pid);

/* The device of its controlling terminal, or 0. */
dev_t process_terminal(pid_t pid);

/* Both return a descriptor or a negative errno: a pidfd, and a copy of one of that process's own. */
int process_open(pid_t pid);
int process_copy_fd(int process, int number);

/* The pid that a pidfd's process has here, whichever namespace the pidfd came from; 0 if it is gone. */
pid_t process_id(int process);

/* Whether it is in this process's namespace of that kind, such as "user". */
bool process_shares_namespace(pid_t pid, const char *kind);

/* The real path of its working folder. Returns 0 or a negative errno. */
int process_find_folder(pid_t pid, char out[PATH_MAX]);

/* Finds a program as execvp() would in the folder `work`, with which a relative path then starts. No link is followed.
 */
bool process_find_program(const char *work, const char *name, char out[PATH_MAX]);

/* The descendants of this process, each after its parent. The caller frees out->pids. */
int process_descendants(struct process_list *out);

/* The text after "NAME:" in the contents of a /proc/PID/status file, or "". */
const char *process_status_field(const char *status, const char *name);
int process_status(pid_t pid, char **out);
/* Those that wait for the thread or its process, and that it does not block. Bit 0 is signal 1. */
uint64_t process_pending_signals(pid_t thread);
/* Reads the numbers of such a field. Returns how many there were. */
size_t process_status_numbers(const char *status, const char *name, id_t *out, size_t room);

/*
 * Names this process, and wipes the arguments that it has from the launcher, which every process of the jail could
 * read. Under `jaild agent` they are the agent's. Nothing may point into them any more.
 */
void process_rename(const char *name);

/* Fills in the fault for one of jaild's processes that ended too early, given its wait status. */
int process_lost(struct fault *fault, const char *name, int status);
