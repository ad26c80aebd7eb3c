/*
 * The keeper distrusts the command. It holds every capability of the jail's user namespace, and none outside; it has no
 * way to the host's IP network. It gives up being traceable, its terminal and the command's descriptors.
 */
#include "jaild/keeper.h"

#include "common/fd.h"
#include "jaild/command.h"
#include "jaild/network.h"
#include "jaild/sweep.h"
#include "jaild/userns.h"
#include "seccomp/errands.h"
#include "seccomp/question.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

struct keeper {
	struct gate gate;
	struct channel launcher;
	struct command_process command;
	pid_t launcher_pid, group;
	ev_io children;
	bool ended, told_stopped, passed_stop;
	int status;
};

static void stop_serving(struct keeper *keeper)
{
	gate_stop(&keeper->gate);
	ev_break(keeper->gate.loop, EVBREAK_ALL);
}

static void on_lost(void *owner)
{
	stop_serving(owner);
}

static void on_kill(void *owner, const struct message *message, int *fd)
{
	struct keeper *keeper = owner;
	keeper->ended = true;
	keeper->status = W_EXITCODE(0, SIGKILL);
	stop_serving(keeper);
}

/* The launcher stops whenever the command does, so it has to be woken if only the command was. */
static void wake_launcher(struct keeper *keeper)
{
	if (keeper->told_stopped && getppid() == keeper->launcher_pid)
		kill(keeper->launcher_pid, SIGCONT);
	keeper->told_stopped = false;
}

static void on_children(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct keeper *keeper = watcher->data;
	struct signalfd_siginfo info;
	if (read(watcher->fd, &info, sizeof(info)) < 0)
		return;
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL)) > 0;) {
		if (pid != keeper->command.pid)
			continue;
		if (WIFSTOPPED(status)) {
			keeper->told_stopped = true;
			struct message stopped = { .type = MSG_STOPPED, .value = WSTOPSIG(status), .caller.pid = pid };
			channel_send(&keeper->launcher, &stopped, NULL);
		} else if (WIFCONTINUED(status)) {
			wake_launcher(keeper);
		} else {
			keeper->ended = true;
			keeper->status = status;
			stop_serving(keeper);
		}
	}
}

/*
 * A signal for the whole process group has reached the command already, unless that has left the group. The keeper has
 * left it, so one that came here too was sent to each process by name, or before the command existed.
 */
static void on_signal(void *owner, const struct message *message, int *fd)
{
	struct keeper *keeper = owner;
	int number = message->value;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	bool came_here = sigtimedwait(&set, NULL, &(struct timespec){ 0 }) == number;
	bool has_it = message->id && !came_here && getpgid(keeper->command.pid) == keeper->group;
	/* A SIGCONT wipes out the bridge's record of a stop signal, which is then passed on late. */
	if (keeper->ended || (has_it && !(number == SIGCONT && keeper->passed_stop)))
		return;
	if (number == SIGCONT || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
		keeper->passed_stop = number != SIGCONT;
	kill(keeper->command.pid, number);
}

static void on_pending(void *owner, const struct message *message, int *fd)
{
	question_on_pending(&((struct keeper *)owner)->gate, message);
}

static void on_answer(void *owner, const struct message *message, int *fd)
{
	question_on_answer(&((struct keeper *)owner)->gate, message, fd);
}

static void on_dial_inside(void *owner, const struct message *message, int *fd)
{
	errand_dial_inside(&((struct keeper *)owner)->gate, message);
}

static const struct message_rule from_bridge[] = {
	{ MSG_DIAL_INSIDE, false, on_dial_inside }, { MSG_PENDING, false, on_pending }, { MSG_ANSWER, true, on_answer },
	{ MSG_SIGNAL, false, on_signal },           { MSG_KILL, false, on_kill },
};

static int await_bridge(struct gate *gate, int bridge, struct fault *fault)
{
	for (struct message message;;) {
		int result = channel_await(bridge, &message, fault);
		if (result < 0 || message.type == MSG_READY)
			return result;
		address_list_add(message.type == MSG_NAMESERVER ? &gate->nameservers : &gate->own_addresses,
		                 &message.to.address);
	}
}

static int start_loop(struct keeper *keeper, struct fault *fault)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	int fd = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
	if (fd < 0 || !(keeper->gate.loop = loop_new()))
		return fault_set(fault, errno, NULL, "cannot start the gate's event loop");
	ev_io_init(&keeper->children, on_children, fd, EV_READ);
	keeper->children.data = keeper;
	ev_io_start(keeper->gate.loop, &keeper->children);
	return 0;
}

/* Returns the command's listener. Each wait comes as late as it can, so that the other processes work meanwhile. */
static int acquire(struct keeper *keeper, const struct options *options, const struct heritage *heritage, int launcher,
                   int bridge, struct fault *fault)
{
	struct gate *gate = &keeper->gate;
	int result = userns_create(fault);
	if (result < 0)
		return result;
	channel_tell(launcher, &(struct message){ .type = MSG_UNSHARED });
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	result = network_create(fault);
	result = result ?: channel_await(launcher, &(struct message){ 0 }, fault);
	result = result ?: command_fork(options, heritage, &keeper->command, fault);
	if (result < 0)
		return result;
	/* In its own session it outlives a kill of the whole job, and as a parent it does not change job control. */
	if (setsid() < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fault_set(fault, errno, NULL, "cannot detach the gate");
	result = fd_close_others((int[]){ launcher, bridge, keeper->command.channel, STDERR_FILENO }, 4);
	if (result < 0)
		return fault_set(fault, -result, NULL, "cannot close the gate's descriptors");
	result = await_bridge(gate, bridge, fault);
	result = result ?: network_configure(&gate->nameservers, &gate->own_addresses, fault);
	result = result ?: start_loop(keeper, fault);
	result = result ?: gate_open(gate, fault);
	return result ?: command_take_listener(&keeper->command, fault);
}

static void serve(struct keeper *keeper, int launcher, int bridge, int listener)
{
	static const struct channel_listener bridge_listener = { from_bridge, COUNT(from_bridge), on_lost };
	static const struct channel_listener launcher_listener = { NULL, 0, on_lost };
	struct gate *gate = &keeper->gate;
	channel_start(&gate->bridge, gate->loop, &bridge, &bridge_listener, keeper);
	channel_start(&keeper->launcher, gate->loop, &launcher, &launcher_listener, keeper);
	gate_serve(gate, &listener);
	errand_open_nameservers(gate);
	command_release(&keeper->command);
	ev_run(gate->loop, 0);

	sweep(false);
	if (keeper->ended) {
		channel_send(&gate->bridge, &(struct message){ .type = MSG_DRAIN }, NULL);
		channel_send(&keeper->launcher, &(struct message){ .type = MSG_EXITED, .value = keeper->status }, NULL);
	}
	wake_launcher(keeper);
	channel_flush(&keeper->launcher);
	channel_flush(&gate->bridge);
}

int keeper_main(const struct options *options, const struct heritage *heritage, int launcher, int bridge)
{
	static struct keeper keeper;
	struct fault fault;
	keeper.launcher_pid = getppid();
	keeper.group = getpgrp();
	keeper.gate.direct = options->direct;
	int listener = acquire(&keeper, options, heritage, launcher, bridge, &fault);
	if (listener < 0) {
		channel_tell_fault(launcher, &fault);
		sweep(false);
		return EXIT_FAILURE;
	}
	serve(&keeper, launcher, bridge, listener);
	return EXIT_SUCCESS;
}
