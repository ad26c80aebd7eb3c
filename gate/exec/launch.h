/*
 * What a command of `jaild exec` would have inherited, had it been that process's child: arguments, environment, signal
 * state, umask, limits, scheduling and personality. Descriptors and the working folder come apart from these, in
 * messages.
 */
#pragma once

#include "common/fault.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

enum {
	LAUNCH_SIZE_MAX = 16 * 1024 * 1024, /* the kernel takes no more than 6 MiB of arguments and variables */
};

struct launch_state {
	sigset_t blocked, ignored;
	mode_t umask;
	int niceness, policy, io_priority, personality;
	struct sched_param priority;
	cpu_set_t processors;
	struct rlimit limits[RLIMIT_NLIMITS];
	size_t argument_count, variable_count; /* that follow, each with its NUL */
};

struct launch {
	struct launch_state state;
	char **arguments, **variables;
	char *packed; /* into which they point */
};

/* Each is NAME=VALUE and a NUL, as in envz(3). */
struct new_variables {
	char *text;
	size_t length;
};

/* May change the texts in place. The caller frees what it gives. */
typedef int launch_reviser(void *owner, char **arguments, char **variables, struct new_variables *out,
                           struct fault *fault);

/* In `jaild exec`, before it changes its own state. Returns a file. */
int launch_pack(char *const *arguments, struct fault *fault);

/* In the launcher, before any process inside has the file. */
int launch_revise(int fd, launch_reviser *revise, void *owner, struct fault *fault);

/* Both in the command's process, which never frees it. No limit or priority rises above the jail's own. */
int launch_unpack(int fd, struct launch *out, struct fault *fault);
void launch_apply(const struct launch_state *state);
