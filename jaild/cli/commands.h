/* jaild's commands. Each returns the exit status. */
#pragma once

#include "jaild/cli/options.h"

struct command_entry {
	const char *name;
	enum command kind;
	int (*main)(struct options *options);
	const char *arguments, *summary, *manual, *notes; /* for --help; there may be no notes */
};

/* The first is `run`, and the last has no name. */
extern const struct command_entry commands[];

int run_main(struct options *options);
int probe_main(struct options *options);
int check_main(struct options *options);
int doctor_main(struct options *options);
int start_main(struct options *options);
int exec_main(struct options *options);
int stop_main(struct options *options);
int list_main(struct options *options);
int status_main(struct options *options);
int allow_main(struct options *options);
int deny_main(struct options *options);
int forget_main(struct options *options);
int publish_main(struct options *options);
int watch_main(struct options *options);
int agent_main(struct options *options);
int trust_main(struct options *options);
