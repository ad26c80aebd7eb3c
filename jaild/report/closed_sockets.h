/*
 * The inherited sockets that the command does not get, for want of --keep-fd.
 *
 * Most are leaks that nobody misses, so they are mentioned only if the command fails. jaild inherits the same
 * descriptors as the command would, so it can list them itself, before it starts the command.
 */
#pragma once

#include "jaild/report/say.h"

enum {
	CLOSED_SOCKETS_SHOWN = 8, /* more are only counted */
};

struct closed_sockets {
	int shown[CLOSED_SOCKETS_SHOWN];
	size_t count;
	bool has_folder; /* file rules close those too */
};

struct closed_sockets closed_sockets_find(const int *kept, size_t kept_count, bool closes_folders);

/* Prints a line if there are any, and the command ran and failed. */
void closed_sockets_mention(const struct closed_sockets *closed, int wait_status);
