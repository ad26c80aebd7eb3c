#include "jaild/witness.h"

#include "common/fd.h"
#include "common/process.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t fork_witness(void)
{
	pid_t parent = getpid(), child = fork();
	if (child != 0)
		return child;
	prctl(PR_SET_NAME, "jaild-witness", 0, 0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	fd_close_others(NULL, 0);
	while (getppid() == parent)
		pause();
	_exit(EXIT_SUCCESS);
}

void witness_start(struct witness *witness)
{
	*witness = (struct witness){ fork_witness() };
}

bool witness_saw(struct witness *witness, int number)
{
	AUTO_FREE char *status = NULL;
	uint64_t bit = UINT64_C(1) << (number - 1), pending = 0;
	if (process_status(witness->pid, &status) == 0)
		pending = strtoull(process_status_field(status, "ShdPnd"), NULL, 16);
	if (pending) {
		pid_t next = fork_witness();
		witness_stop(witness);
		witness->pid = next;
	}
	bool saw = (witness->seen | pending) & bit;
	witness->seen = (witness->seen | pending) & ~bit;
	return saw;
}

void witness_stop(struct witness *witness)
{
	if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
		waitpid(witness->pid, NULL, 0);
	witness->pid = -1;
}
