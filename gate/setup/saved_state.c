#include "gate/setup/saved_state.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

void saved_state_guard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int saved_state_take(struct saved_state *out, struct fault *fault)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &out->mask);
	/* While SIGCHLD is ignored, children leave no status. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &out->on_child);
	getrlimit(RLIMIT_NOFILE, &out->descriptors);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ out->descriptors.rlim_max, out->descriptors.rlim_max });
	out->bounding = 0;
	for (int capability = 0, has; (has = prctl(PR_CAPBSET_READ, capability, 0, 0, 0)) >= 0; capability++)
		out->bounding |= has ? CAP_BIT(capability) : 0;
	int result = caps_get(&out->caps);
	return result < 0 ? fault_set(fault, -result, NULL, "cannot read jaild's capabilities") : 0;
}

void saved_state_restore(const struct saved_state *saved)
{
	setrlimit(RLIMIT_NOFILE, &saved->descriptors);
	sigaction(SIGCHLD, &saved->on_child, NULL);
	sigprocmask(SIG_SETMASK, &saved->mask, NULL);
}
