#include "common/kill_tree.h"

#include "common/process.h"
#include "common/util.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>

enum {
	FREEZE_ROUNDS_MAX = 100, /* against a jail that forks faster than it can be listed */
	KILL_ROUNDS_MAX = 2000,  /* against a process that is stuck in the kernel */
	ROUND_NANOSECONDS = 1000000,
};

/* The processes of the jail that have yet to be reaped, parents first. The caller frees the list. */
static struct process_list list_jail(bool outside)
{
	struct process_list list = { 0 };
	process_descendants(&list);
	size_t kept = 0;
	for (size_t i = 0; i < list.count; i++)
		if (!outside || !process_shares_namespace(list.pids[i], "user"))
			list.pids[kept++] = list.pids[i];
	list.count = kept;
	return list;
}

/* All stop before any dies, or a script could see its child or its pipe end, and act on that. */
static void freeze(bool outside)
{
	for (size_t round = 0, before = 0; round < FREEZE_ROUNDS_MAX; round++) {
		struct process_list jail = list_jail(outside);
		for (size_t i = 0; i < jail.count; i++)
			kill(jail.pids[i], SIGSTOP);
		free(jail.pids);
		if (jail.count == before)
			return;
		before = jail.count;
	}
}

bool kill_tree_is_needed(void)
{
	pid_t reaped;
	while ((reaped = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
		continue;
	return reaped == 0;
}

void kill_tree(bool outside)
{
	if (!kill_tree_is_needed())
		return;
	freeze(outside);
	for (size_t round = 0; round < KILL_ROUNDS_MAX && kill_tree_is_needed(); round++) {
		struct process_list jail = list_jail(outside);
		/* Children first: the kernel wakes a stopped group when its parent dies. */
		for (size_t i = jail.count; i > 0; i--)
			kill(jail.pids[i - 1], SIGKILL);
		free(jail.pids);
		if (outside && !jail.count)
			return;
		nanosleep(&(struct timespec){ .tv_nsec = ROUND_NANOSECONDS }, NULL);
	}
}
