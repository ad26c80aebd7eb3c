/*
 * What the links in /proc mean to a caller rather than to the gate.
 *
 * A nested sandbox may have a /proc of its own, with other numbers. So a process is known here by its pid namespace and
 * its number in that, which every /proc shows alike.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
	PROC_SELF_TEXT_MAX = sizeof("4294967295/task/4294967295")
};

enum proc_links_access {
	PROC_LINKS_OWN,    /* the caller's, which it may always follow */
	PROC_LINKS_OTHER,  /* the kernel decides for the gate, under the caller's credentials, as for the caller */
	PROC_LINKS_CLOSED, /* the gate might be let through where the caller would not; or it is no process's folder */
};

/* `folder` is /proc/PID, /proc/PID/task/TID, or the fd folder of either. */
enum proc_links_access proc_links_access(int folder, pid_t thread);

/* The text that "self", or else "thread-self", has for that thread in the /proc at `proc`. */
int proc_links_self(int proc, pid_t thread, bool is_thread_self, char out[PROC_SELF_TEXT_MAX]);
