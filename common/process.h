/* What /proc tells about other processes. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct process_list {
	pid_t *pids;
	size_t count;
};

/* The letter that ps shows, for a process or a thread; 0 if it is gone. */
char process_state(pid_t pid);

/* Whether it is in this process's user namespace. */
bool process_shares_users(pid_t pid);

/* The descendants of this process, each after its parent. The caller frees out->pids. */
int process_descendants(struct process_list *out);

/* The text after "NAME:" in the contents of a /proc/PID/status file, or "". */
const char *process_status_field(const char *status, const char *name);
int process_status(pid_t pid, char **out);
