/* The threads that call connect(): their descriptors, their memory and their names. */
#pragma once

#include "common/wire.h"

#include <sys/types.h>

enum {
	CALLERS_KEPT = 64
}; /* only a cache: any number of threads may call */

struct caller {
	pid_t thread, process; /* 0 in an unused entry */
	int pidfd, name_fd;
	int info_fd, info_number; /* the fdinfo file that was read last */
	bool exact;               /* the pidfd names the thread, not its process */
};

struct callers {
	struct caller recent[CALLERS_KEPT];
};

/* Returns a copy of one of the thread's descriptors, and says who the thread is. */
int caller_take_fd(struct callers *callers, pid_t thread, int fd, struct identity *who);

/* The flags of one of the thread's descriptors, O_CLOEXEC among them. */
int caller_fd_flags(struct callers *callers, pid_t thread, int fd);

int caller_read(pid_t thread, uint64_t from, void *out, size_t size);
