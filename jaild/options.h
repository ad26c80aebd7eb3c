/* The command line and the environment, read into one place. */
#pragma once

#include "jaild/account.h"
#include "nsbridge/policy/settings.h"

#include <sys/types.h>

enum command {
	COMMAND_RUN = 1 << 0,
	COMMAND_PROBE = 1 << 1,
	COMMAND_CHECK = 1 << 2,
	COMMAND_DOCTOR = 1 << 3,
};

enum on_deny {
	ON_DENY_REPORT,
	ON_DENY_FAIL,
	ON_DENY_KILL,
};

enum {
	KEEP_FDS_MAX = 256
};

struct options {
	struct settings settings;
	char **operands;
	int operand_count;
	int (*in_place_of_command)(void);
	struct account account;
	bool help, quiet, hide_host_ports, no_proxy_env, direct;
	enum on_deny on_deny;
	struct parent_proxy upstream;
	const char *log, *learn;
	int keep_fds[KEEP_FDS_MAX];
	size_t keep_fd_count;
	double wait_seconds;
};

/* argv[0] is the command's name. The options start zeroed. */
int options_parse(struct options *options, enum command command, int argc, char **argv, struct fault *fault);
