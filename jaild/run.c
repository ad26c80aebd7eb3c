#include "jaild/commands.h"
#include "jaild/launcher.h"
#include "jaild/say.h"
#include "jaild/status.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	SHELL_SIGNAL_BASE = 128
};

/* Returns only in a container's first process, which cannot die of its own signal. */
static int die_of(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); /* a core of jaild's would replace the command's */
	signal(number, SIG_DFL);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	return SHELL_SIGNAL_BASE + number;
}

int run_main(struct options *options)
{
	struct fault fault;
	struct ending ending;
	if (!options->operand_count) {
		fault_set(&fault, 0, "jaild run --allow localhost:5432 -- COMMAND [ARG...]", "no command to run");
		return say_fault(&fault);
	}
	if (launcher_run(options, &ending, &fault) < 0)
		return say_fault(&fault);
	if (ending.denied && options->on_deny != ON_DENY_REPORT)
		return STATUS_DENIED;
	return WIFSIGNALED(ending.status) ? die_of(WTERMSIG(ending.status)) : WEXITSTATUS(ending.status);
}
