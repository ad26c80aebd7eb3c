#include "seccomp/unix_owner.h"

#include "common/diag.h"
#include "common/fd.h"
#include "common/process.h"
#include "common/util.h"

#include <errno.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SIOCUNIXFILE /* from <linux/un.h>, which clashes with libc's header */
#define SIOCUNIXFILE (SIOCPROTOPRIVATE + 0)
#endif

enum {
	SEARCHES_KEPT = 32
};

/* A search can miss a socket that is passing from one process to another, so a "no" does not last. */
static const double NO_SECONDS = 0.1;

/* A search is slow, so its result is kept. A "yes" is only a hint of where to look, and is proved again each time. */
struct search {
	struct stat file;
	pid_t process; /* which holds the socket; 0 if none does */
	int fd;
	double time;
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * SIOCUNIXFILE opens the file that a socket is bound to, and only for a socket of the jail's namespace or one nested in
 * it. The accepted end of a connection names its listener's file, whoever's that is, so a connected socket proves
 * nothing.
 */
static bool holds(const struct search *search)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, search->process, 0);
	AUTO_CLOSE int socket = (int)syscall(SYS_pidfd_getfd, pidfd, search->fd, 0);
	if (fd_option(socket, SOL_SOCKET, SO_DOMAIN) != AF_UNIX)
		return false;
	union socket_address peer;
	if (getpeername(socket, &peer.any, &(socklen_t){ sizeof(peer) }) == 0 || errno != ENOTCONN)
		return false;
	AUTO_CLOSE int bound = ioctl(socket, SIOCUNIXFILE);
	struct stat file;
	return bound >= 0 && fstat(bound, &file) == 0 && is_same_file(&file, &search->file);
}

static bool visit(int fd, int folder, const char *name, void *context)
{
	struct search *search = context;
	char target[sizeof("socket:") - 1];
	search->fd = fd;
	if (readlinkat(folder, name, target, sizeof(target)) == sizeof(target) &&
	    memcmp(target, "socket:", sizeof(target)) == 0 && holds(search))
		return true;
	search->fd = -1;
	return false;
}

/* An ordinary user cannot list the descriptors of a process that is not dumpable, such as ssh-agent, but can take them.
 */
static void try_each_number(struct search *search)
{
	AUTO_FREE char *status = NULL;
	if (process_status(search->process, &status) < 0)
		return;
	search->fd = (int)strtol(process_status_field(status, "FDSize"), NULL, 10) - 1;
	while (search->fd >= 0 && !holds(search))
		search->fd--;
}

static bool run(struct search *search)
{
	struct process_list jail;
	if (process_descendants(&jail) < 0)
		return false;
	for (size_t i = 0; i < jail.count && search->fd < 0; i++) {
		search->process = jail.pids[i];
		if (fd_each(search->process, visit, search) == -EACCES)
			try_each_number(search);
	}
	free(jail.pids);
	if (search->fd < 0)
		search->process = 0;
	search->time = ev_time();
	return true;
}

/* sock_diag is quick, but sees no nested namespace, and on overlayfs or btrfs names another device than stat() does. */
bool unix_owner_is_jail(int diag, const struct stat *file)
{
	static struct search searches[SEARCHES_KEPT];
	if (diag_unix_listens(diag, file) > 0)
		return true;
	struct search *kept = &searches[file->st_ino % SEARCHES_KEPT];
	if (is_same_file(&kept->file, file) &&
	    memcmp(&kept->file.st_ctim, &file->st_ctim, sizeof(file->st_ctim)) == 0) {
		if (!kept->process && ev_time() - kept->time < NO_SECONDS)
			return false;
		if (kept->process && holds(kept))
			return true;
	}
	struct search search = { .file = *file, .fd = -1 };
	if (run(&search))
		*kept = search;
	return search.process != 0;
}
