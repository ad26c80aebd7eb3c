/* The environment variables that jaild reads. */
#pragma once

#include "policy/settings.h"

/* Merges JAILD_ALLOW, JAILD_DENY and JAILD_CONFIG into the settings. */
int variables_read_policy(struct settings *settings, struct fault *fault);

/* Takes the upstream proxy from the caller's proxy variables, and the list of what bypasses it. */
int variables_read_proxy(struct settings *settings, bool has_flag, struct fault *fault);

/* Only JAILD_DENY. */
int variables_read_denials(struct settings *settings, struct fault *fault);

/* JAILD_PUBLISH. */
int variables_read_publications(struct settings *settings, struct fault *fault);
