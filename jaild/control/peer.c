#include "jaild/control/peer.h"

#include "common/fd.h"
#include "common/process.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	PEER_PIDFD = 77, /* SO_PEERPIDFD, from Linux 6.5 */
};

static bool have_same_number(const char *one, const char *other, const char *field)
{
	return strtoul(process_status_field(one, field), NULL, 10) ==
	       strtoul(process_status_field(other, field), NULL, 10);
}

static bool is_confined_alike(pid_t pid)
{
	AUTO_FREE char *theirs = NULL, *ours = NULL;
	return process_status(pid, &theirs) == 0 && process_status(getpid(), &ours) == 0 &&
	       have_same_number(theirs, ours, "NoNewPrivs") && have_same_number(theirs, ours, "Seccomp_filters");
}

/* If the peer has died, its pid may be another's by now. */
static bool is_alive(int socket)
{
	AUTO_CLOSE int process = fd_option(socket, SOL_SOCKET, PEER_PIDFD);
	return process == -ENOPROTOOPT || (process >= 0 && poll(&(struct pollfd){ process, POLLIN }, 1, 0) == 0);
}

static const char *find_difference(int socket, struct ucred *peer)
{
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){ sizeof(*peer) }) < 0 ||
	    peer->uid != geteuid())
		return "user";
	if (!process_shares_namespace(peer->pid, "user"))
		return "user namespace";
	if (!process_shares_namespace(peer->pid, "mnt"))
		return "mount namespace";
	if (!is_confined_alike(peer->pid))
		return "seccomp filters or no_new_privs";
	return is_alive(socket) ? NULL : "lifetime: one has ended";
}

pid_t peer_check(int socket, struct fault *fault)
{
	struct ucred peer = { 0 };
	const char *difference = find_difference(socket, &peer);
	if (!difference)
		return peer.pid;
	fault_set(fault, 0, "running this where the jail was started, and not in a container or another sandbox",
	          "this process and the jail's launcher differ in their %s", difference);
	return -EPERM;
}
