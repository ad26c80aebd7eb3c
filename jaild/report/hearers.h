/*
 * Finds who must hear a line about a process of the jail.
 *
 * Each `jaild exec` is a hearer: it lends the launcher its stderr. All that its command starts descends from its
 * monitor (gate/exec/monitor.h), so a walk up the process's parents finds it. With --report-to caller, the line goes to
 * the denied process's own stderr instead. So it does for what a command has left running in a jail from `jaild start`,
 * whose launcher has no stderr.
 *
 * An agent that is jailed whole draws on the launcher's terminal. Lines that would go there are held until it has
 * ended.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <sys/types.h>

enum {
	ANCESTORS_MAX = 1024, /* a process that is nested deeper counts as gone */
	HELD_LINES_MAX = 20,  /* different ones; further lines are only counted */
};

/* An exec is known by its monitor's pid. These stand in for one. */
enum {
	NO_EXEC = 0,     /* for the command of `run`, and for what has outlived its exec */
	EVERY_EXEC = -1, /* for a process that is gone or unknown */
};

struct hearer {
	LIST_ENTRY(hearer) link;
	int fd;        /* -1 if it has no stderr */
	pid_t monitor; /* 0 until it is known */
	bool has_denial;
};

struct hearers {
	LIST_HEAD(, hearer) all;
	pid_t gate;
	bool prefers_caller, has_own_stderr, denials_kill;
	bool spares_screen;
	char *held[HELD_LINES_MAX];
	size_t held_count, dropped_count;
};

/* The exec that a line about this process concerns. 0 is an unknown process. */
pid_t hearers_find_exec(const struct hearers *hearers, pid_t process);
bool hearers_include(const struct hearers *hearers, pid_t exec);
void hearers_note_denial(struct hearers *hearers, pid_t exec);
/* Returns false if the line is for the launcher's own stderr. */
bool hearers_tell(struct hearers *hearers, pid_t exec, pid_t process, const char *line);
/* Prints the lines that were held, and holds no more. */
void hearers_release(struct hearers *hearers);
