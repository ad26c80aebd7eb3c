/*
 * Finds out whose unix socket a file is: the jail's own, or the host's. In doubt it is the host's.
 *
 * sock_diag lists the jail's listeners with their files, which settles most cases. But it sees no nested namespace,
 * gives inodes in 32 bits, and on overlayfs or btrfs names another device than stat() does. So for the rest the gate
 * searches the descriptors of the jail's processes, and has the kernel confirm what it finds. A search can be long: it
 * runs a few steps at a time, between other calls, and its result is remembered.
 */
#pragma once

#include "common/util.h"

#include <dirent.h>
#include <sys/queue.h>
#include <sys/stat.h>

enum {
	OWNERS_REMEMBERED = 32,
	SEARCHES_MAX = 4096, /* that wait their turn; beyond them a socket counts as the host's */
};

struct nl_sock;

struct owner_query {
	struct stat file;
	bool any_answer_will_do; /* a wrong "the host's" would cost only a line in the log */
	void (*done)(void *owner, bool is_jails);
	void *owner;

	STAILQ_ENTRY(owner_query) link;
};

struct owner_finder {
	struct ev_loop *loop;
	struct nl_sock *diag;
	struct owner_record {
		struct stat file;
		pid_t process; /* which held the socket; 0 if none did */
		int fd;
		ev_tstamp time;
	} records[OWNERS_REMEMBERED];

	/* The search for the first of the queue. */
	STAILQ_HEAD(, owner_query) queue;
	size_t queued;
	ev_idle work;
	DIR *processes, *descriptors;
	pid_t process;
	int pidfd;
	int numbers_left; /* to try one by one, in a process whose descriptors cannot be listed */
};

void owner_finder_init(struct owner_finder *finder, struct ev_loop *loop, struct nl_sock *diag);

/* The caller fills in the first four fields. `done` is called once, perhaps before this returns. */
void owner_find(struct owner_finder *finder, struct owner_query *query);
