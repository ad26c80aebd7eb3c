#include "jaild/detached.h"

#include "common/exit_status.h"
#include "common/fd.h"
#include "common/process.h"
#include "jaild/report/say.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void on_notice(void *owner, const struct message *message, int *fd)
{
	say("%s", message->notice.text);
}

static void on_fault(void *owner, const struct message *message, int *fd)
{
	fault_set(owner, 0, message->fault.remedy, "%s", message->fault.cause);
}

static const struct message_rule from_launcher[] = {
	{ MSG_NOTICE, PHASE_SETUP, on_notice },
	{ MSG_READY, PHASE_SETUP },
	{ MSG_FAULT, PHASE_SETUP, on_fault },
};

static const struct protocol protocol = { from_launcher, COUNT(from_launcher) };

static int launcher_main(struct options *options, struct naming naming, int *fd)
{
	struct channel starter;
	struct ending ending;
	struct fault fault;
	setsid();
	channel_open(&starter, fd, &protocol, NULL);
	naming.starter = &starter;
	if (launcher_run(options, &naming, &ending, &fault) == 0)
		return ending.denied && options_fail_on_denial(options) ? STATUS_DENIED : EXIT_SUCCESS;
	channel_send_fault(&starter, &fault);
	return STATUS_FAILED;
}

int detached_start(struct detached *out, struct options *options, int *listener, struct agent_session *agent,
                   struct fault *fault)
{
	AUTO_CLOSE int claim = fd_move(listener), ours = -1, theirs = -1;
	if (channel_pair(&ours, &theirs, fault) < 0)
		return -EIO;
	if ((out->launcher = fork()) < 0)
		return fault_set(fault, errno, NULL, "cannot start the launcher");
	if (out->launcher == 0) {
		fd_close(&ours);
		_exit(launcher_main(options, (struct naming){ claim, .agent = agent }, &theirs));
	}
	fd_close(&claim);
	fd_close(&theirs);
	channel_open(&out->channel, &ours, &protocol, NULL);
	int result = channel_await(&out->channel, MSG_READY, NULL, fault);
	if (result < 0) /* the name is free again when this returns */
		waitpid(out->launcher, NULL, 0);
	return result;
}

int detached_end(struct detached *jail, struct fault *fault)
{
	int status = 0;
	shutdown(jail->channel.fd, SHUT_WR);
	kill(jail->launcher, SIGCONT);
	jail->channel.owner = fault;
	fault->cause[0] = '\0';
	while (channel_serve_one(&jail->channel))
		continue;
	waitpid(jail->launcher, &status, 0);
	if (fault->cause[0])
		return -EIO;
	return WIFEXITED(status) ? WEXITSTATUS(status) : process_lost(fault, "launcher", status);
}
