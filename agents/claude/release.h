/* The program that is Claude Code. A later release may have settings, or ways to run a command, that jaild lacks. */
#pragma once

#include "policy/warnings.h"

#define TESTED_RELEASE "2.1.358"

enum {
	RELEASE_MILLISECONDS_MAX = 5000,
};

/* Asks it for its version. */
void release_warn_if_newer(const char *work, const char *name, struct warnings *warnings);
