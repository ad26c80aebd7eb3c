/* --learn: gathers what was let through with no rule, and writes the settings under which the same run passes. */
#pragma once

#include "common/wire.h"
#include "nsbridge/policy/settings.h"

struct learn {
	const char *path;
	char target[PATH_MAX]; /* with its links resolved before the command could plant any */
	const struct settings *settings;
	struct ruleset allow;
	void *seen;    /* a search tree of the rules' texts */
	size_t missed; /* attempts that no rule could be written for */
};

/* Fails now if the file could not be written later. */
int learn_open(struct learn *learn, const char *path, const struct settings *settings, struct fault *fault);
void learn_event(struct learn *learn, const struct message *event);
/* Replaces the file in one step. */
int learn_write(struct learn *learn, struct fault *fault);
