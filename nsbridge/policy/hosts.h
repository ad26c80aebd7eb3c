/* /etc/hosts, read once: the command may be able to rewrite it. */
#pragma once

#include "common/bytes.h"
#include "common/fault.h"
#include "common/jailnet.h"

enum {
	HOSTS_FILE_MAX = 64 * 1024 * 1024
}; /* block lists run to several MiB */

struct hosts_entry {
	struct address address;
	struct bytes name; /* as written */
};

struct hosts {
	char *text;
	struct hosts_entry *entries;
	size_t count;
};

/* A file that is missing or closed to the user is an empty one, as for libc. */
int hosts_load(struct hosts *out, const char *path, struct fault *fault);
void hosts_free(struct hosts *hosts);

/* Adds the addresses of a name, and returns whether it has any. */
bool hosts_find(const struct hosts *hosts, const char *name, struct address_list *out);
