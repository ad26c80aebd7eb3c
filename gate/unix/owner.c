#include "gate/unix/owner.h"

#include "common/fd.h"
#include "common/process.h"
#include "common/sock_diag.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SIOCUNIXFILE /* from <linux/un.h>, which clashes with libc's header */
#define SIOCUNIXFILE (SIOCPROTOPRIVATE + 0)
#endif

enum {
	STEPS_AT_A_TIME = 64,
};

enum owner {
	OWNER_UNKNOWN,
	OWNER_HOST,
	OWNER_JAIL,
};

/* A search can miss a socket that is passing from one process to another, so "the host's" does not last. */
static const double HOST_SECONDS = 0.1;

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * SIOCUNIXFILE opens the file that a socket is bound to, and only for a socket of the jail's namespace or one nested in
 * it. The accepted end of a connection names its listener's file, whoever's that is, so a connected socket proves
 * nothing.
 */
static bool is_bound_to(int pidfd, int fd, const struct stat *wanted)
{
	AUTO_CLOSE int socket = (int)syscall(SYS_pidfd_getfd, pidfd, fd, 0);
	if (fd_option(socket, SOL_SOCKET, SO_DOMAIN) != AF_UNIX)
		return false;
	union socket_address peer;
	if (getpeername(socket, &peer.any, &(socklen_t){ sizeof(peer) }) == 0 || errno != ENOTCONN)
		return false;
	AUTO_CLOSE int bound = ioctl(socket, SIOCUNIXFILE);
	struct stat file;
	return bound >= 0 && fstat(bound, &file) == 0 && is_same_file(&file, wanted);
}

static struct owner_record *record_for(struct owner_finder *finder, const struct stat *file)
{
	return &finder->records[file->st_ino % OWNERS_REMEMBERED];
}

/* A record of the jail's socket is only a hint of where to look, and is proved again each time. */
static enum owner recall(struct owner_finder *finder, const struct owner_query *query)
{
	const struct owner_record *record = record_for(finder, &query->file);
	if (!is_same_file(&record->file, &query->file) ||
	    memcmp(&record->file.st_ctim, &query->file.st_ctim, sizeof(struct timespec)) != 0)
		return OWNER_UNKNOWN;
	if (!record->process)
		return query->any_answer_will_do || ev_time() - record->time < HOST_SECONDS ? OWNER_HOST
		                                                                            : OWNER_UNKNOWN;
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, record->process, 0);
	return is_bound_to(pidfd, record->fd, &query->file) ? OWNER_JAIL : OWNER_UNKNOWN;
}

static void leave_process(struct owner_finder *finder)
{
	if (finder->descriptors)
		closedir(finder->descriptors);
	finder->descriptors = NULL;
	finder->numbers_left = 0;
	fd_close(&finder->pidfd);
}

/* The kernel shows the gate the namespaces of no process but the jail's. */
static void enter_process(struct owner_finder *finder, pid_t process)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/ns/user", process);
	if (process <= 0 || readlink(path, (char[1]){ 0 }, 1) < 0 || process == getpid())
		return;
	finder->process = process;
	finder->pidfd = (int)syscall(SYS_pidfd_open, process, 0);
	snprintf(path, sizeof(path), "/proc/%d/fd", process);
	finder->descriptors = opendir(path);
	/* An ordinary user cannot list the descriptors of a process such as ssh-agent, but can take them. */
	AUTO_FREE char *status = NULL;
	if (!finder->descriptors && process_status(process, &status) == 0)
		finder->numbers_left = (int)strtol(process_status_field(status, "FDSize"), NULL, 10);
}

/* The number of the process's next descriptor if that may be a socket, else -1. */
static int next_candidate(struct owner_finder *finder)
{
	if (finder->numbers_left > 0)
		return --finder->numbers_left;
	const struct dirent *entry = readdir(finder->descriptors);
	if (!entry) {
		leave_process(finder);
		return -1;
	}
	char target[sizeof("socket:") - 1];
	bool is_socket =
	        readlinkat(dirfd(finder->descriptors), entry->d_name, target, sizeof(target)) == sizeof(target) &&
	        memcmp(target, "socket:", sizeof(target)) == 0;
	return is_socket ? (int)strtol(entry->d_name, NULL, 10) : -1;
}

/* Looks at one process or one descriptor. */
static enum owner step(struct owner_finder *finder, const struct owner_query *query)
{
	struct owner_record *record = record_for(finder, &query->file);
	if (finder->descriptors || finder->numbers_left > 0) {
		int fd = next_candidate(finder);
		if (fd < 0 || !is_bound_to(finder->pidfd, fd, &query->file))
			return OWNER_UNKNOWN;
		*record = (struct owner_record){ query->file, finder->process, fd };
		return OWNER_JAIL;
	}
	leave_process(finder);
	if (!finder->processes) {
		enum owner known = recall(finder, query); /* from a search that was ahead in the queue */
		return known ?: (finder->processes = opendir("/proc")) ? OWNER_UNKNOWN : OWNER_HOST;
	}
	const struct dirent *entry = readdir(finder->processes);
	if (!entry) {
		*record = (struct owner_record){ query->file, .time = ev_time() };
		return OWNER_HOST;
	}
	enter_process(finder, (pid_t)strtol(entry->d_name, NULL, 10));
	return OWNER_UNKNOWN;
}

static void on_work(struct ev_loop *loop, ev_idle *watcher, int events)
{
	struct owner_finder *finder = watcher->data;
	struct owner_query *query = STAILQ_FIRST(&finder->queue);
	enum owner owner = OWNER_UNKNOWN;
	for (int steps = 0; !owner && steps < STEPS_AT_A_TIME; steps++)
		owner = step(finder, query);
	if (!owner)
		return;
	leave_process(finder);
	if (finder->processes)
		closedir(finder->processes);
	finder->processes = NULL;
	STAILQ_REMOVE_HEAD(&finder->queue, link);
	if (--finder->queued == 0)
		ev_idle_stop(loop, watcher);
	query->done(query->owner, owner == OWNER_JAIL);
}

void owner_finder_init(struct owner_finder *finder, struct ev_loop *loop, struct nl_sock *diag)
{
	finder->loop = loop;
	finder->diag = diag;
	finder->pidfd = -1;
	STAILQ_INIT(&finder->queue);
	ev_idle_init(&finder->work, on_work);
	ev_set_priority(&finder->work, EV_MAXPRI); /* so that it has a turn in each round, however busy the gate is */
	finder->work.data = finder;
}

void owner_find(struct owner_finder *finder, struct owner_query *query)
{
	enum owner owner = recall(finder, query);
	bool is_settled = owner == OWNER_JAIL || (owner == OWNER_HOST && query->any_answer_will_do);
	if (!is_settled && sock_diag_unix_listens(finder->diag, &query->file) > 0)
		owner = OWNER_JAIL;
	if (owner || finder->queued == SEARCHES_MAX) {
		query->done(query->owner, owner == OWNER_JAIL);
		return;
	}
	finder->queued++;
	STAILQ_INSERT_TAIL(&finder->queue, query, link);
	ev_idle_start(finder->loop, &finder->work);
}
