/*
 * What a jail with file rules may not do to the user's other processes, keys and IPC objects. Namespaces do most of
 * that. These are the calls that they leave open, and those that must be shut where one cannot be had.
 */
#include "seccomp/filters/table.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#define ABSENT(name)                                                                                                   \
	{                                                                                                              \
		SCMP_SYS(name), REFUSE(ENOSYS)                                                                         \
	}

/* Older headers lack these. */
enum {
	IO_PRIORITY_OF_PROCESS = 1,
	IO_PRIORITY_OF_GROUP,
	IO_PRIORITY_OF_USER,
};

static const struct call_rule with_file_rules[] = {
	/* No namespace hides a key from its user, who can reach it by its number. */
	ABSENT(add_key),
	ABSENT(request_key),
	ABSENT(keyctl),
	/* The caller's own process group may be the launcher's. */
	{ SCMP_SYS(setpriority), REFUSE(EPERM), { ARG_INT_IS(0, PRIO_PGRP), ARG_INT_IS(1, 0) } },
	{ SCMP_SYS(ioprio_set), REFUSE(EPERM), { ARG_INT_IS(0, IO_PRIORITY_OF_GROUP), ARG_INT_IS(1, 0) } },
};

// clang-format off
static const struct call_rule with_shared_ipc[] = {
	ABSENT(shmget), ABSENT(shmat), ABSENT(shmctl),
	ABSENT(semget), ABSENT(semop), ABSENT(semtimedop), ABSENT(semtimedop_time64), ABSENT(semctl),
	ABSENT(msgget), ABSENT(msgsnd), ABSENT(msgrcv), ABSENT(msgctl),
	ABSENT(ipc), ABSENT(mq_open), ABSENT(mq_unlink),
};
// clang-format on

/* See gate/other_processes.h. A pid of 0 means the caller. */
static const struct call_rule with_shared_pids[] = {
	STOP(prlimit64, ARG_ABOVE(0, 0)),
	STOP(sched_setaffinity, ARG_ABOVE(0, 0)),
	STOP(sched_setattr, ARG_ABOVE(0, 0)),
	STOP(sched_setparam, ARG_ABOVE(0, 0)),
	STOP(sched_setscheduler, ARG_ABOVE(0, 0)),
	STOP(setpriority, ARG_INT_IS(0, PRIO_PROCESS), ARG_ABOVE(1, 0)),
	STOP(ioprio_set, ARG_INT_IS(0, IO_PRIORITY_OF_PROCESS), ARG_ABOVE(1, 0)),
	{ SCMP_SYS(setpriority), REFUSE(EPERM), { ARG_INT_IS(0, PRIO_PGRP) } },
	{ SCMP_SYS(setpriority), REFUSE(EPERM), { ARG_INT_IS(0, PRIO_USER) } },
	{ SCMP_SYS(ioprio_set), REFUSE(EPERM), { ARG_INT_IS(0, IO_PRIORITY_OF_GROUP) } },
	{ SCMP_SYS(ioprio_set), REFUSE(EPERM), { ARG_INT_IS(0, IO_PRIORITY_OF_USER) } },
};

static const struct call_rule kill_of_own_group[] = { STOP(kill, ARG_INT_IS(0, 0)) };
static const struct call_rule any_kill[] = { STOP(kill) };

/* See gate/foreground.h. */
static const struct call_rule of_foreground[] = { STOP(ioctl, ARG_INT_IS(1, TIOCSPGRP)) };

int table_add_process_rules(scmp_filter_ctx filter, enum filter_part part, bool is_native)
{
	switch (part) {
	case FILTER_FILE_RULES:
		return table_add(filter, with_file_rules, COUNT(with_file_rules));
	case FILTER_SHARED_IPC:
		return table_add(filter, with_shared_ipc, COUNT(with_shared_ipc));
	case FILTER_SHARED_PIDS:
		return table_add_for_abi(filter, with_shared_pids, COUNT(with_shared_pids), is_native);
	case FILTER_KILL_OF_OWN_GROUP:
		return table_add_for_abi(filter, kill_of_own_group, COUNT(kill_of_own_group), is_native);
	case FILTER_ANY_KILL:
		return table_add_for_abi(filter, any_kill, COUNT(any_kill), is_native);
	case FILTER_FOREGROUND:
		return table_add(filter, of_foreground, is_native ? COUNT(of_foreground) : 0);
	default:
		return 0;
	}
}
