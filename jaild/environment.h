/* The variables that jaild reads, and those that it sets for the command. */
#pragma once

#include "jaild/options.h"

/* Merges JAILD_ALLOW, JAILD_DENY and JAILD_CONFIG into the settings. */
int environment_read_policy(struct settings *settings, struct fault *fault);

/* Takes the upstream proxy from the caller's proxy variables, and the list of what bypasses it. */
int environment_read_proxy(struct settings *settings, bool has_flag, struct fault *fault);

/* In the command's process. */
int environment_prepare(const struct options *options, struct fault *fault);
