/*
 * /etc/hosts. Block lists make it hundreds of thousands of lines long, so its entries are hashed by name and by
 * address.
 */
#pragma once

#include "common/bytes.h"
#include "common/fault.h"
#include "common/jail_addresses.h"

enum {
	HOSTS_FILE_MAX = 64 * 1024 * 1024,
};

/* The links are indexes into the entries, plus one; 0 ends a chain. Each chain is in the order of the file. */
struct hosts_links {
	uint32_t by_name, by_address;
};

struct hosts_entry {
	struct address address;
	struct bytes name; /* as written */
	struct hosts_links next;
};

struct hosts {
	char *text;
	struct hosts_entry *entries;
	struct hosts_links *buckets; /* as many as there are entries */
	size_t count;
};

/* A file that is missing or closed to the user is an empty one, as for libc. */
int hosts_load(struct hosts *out, const char *path, struct fault *fault);
/* The same from an open file. After a failure it must be freed all the same. */
int hosts_read(struct hosts *out, int fd);
void hosts_free(struct hosts *hosts);

/* Adds the addresses of a name, and returns whether it has any. */
bool hosts_find(const struct hosts *hosts, const char *name, struct address_list *out);

/* The first entry with that address, or the one after `previous`; NULL if there is none. */
const struct hosts_entry *hosts_next_at(const struct hosts *hosts, const struct address *address,
                                        const struct hosts_entry *previous);
