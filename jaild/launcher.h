/* The process that the user started: it starts the other two, and stands in for the command. */
#pragma once

#include "jaild/options.h"

struct ending {
	int status; /* the command's, as wait() gives it */
	bool denied;
};

/* Runs one jail to its end. */
int launcher_run(const struct options *options, struct ending *out, struct fault *fault);
