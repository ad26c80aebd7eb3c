/*
 * The launcher distrusts the text in its children's messages. It holds the user's terminal and files, and stays outside
 * the jail, where nothing inside can trace it. It gives up the command's descriptors, so that they close when the
 * command closes them.
 */
#include "jaild/launcher.h"

#include "common/channel.h"
#include "common/fd.h"
#include "common/process.h"
#include "jaild/diagnosis.h"
#include "jaild/keeper.h"
#include "jaild/report.h"
#include "jaild/sweep.h"
#include "jaild/userns.h"
#include "nsbridge/bridge.h"
#include "seccomp/confine.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

struct child {
	pid_t pid;
	struct channel channel;
	bool is_reaped, is_silent, has_finished;
	int status;
};

struct launcher {
	struct ev_loop *loop;
	struct child gate, bridge;
	struct report report;
	ev_io signals;
	struct ending ending;
	size_t events_lost;
	struct fault *fault;
	bool has_fault;
};

static void stop_if_over(struct launcher *launcher)
{
	if (launcher->gate.is_silent && launcher->bridge.is_silent)
		ev_break(launcher->loop, EVBREAK_ALL);
}

static void on_gate_lost(void *owner)
{
	struct launcher *launcher = owner;
	launcher->gate.is_silent = true;
	if (!launcher->bridge.is_reaped) /* it has the last word, and the command may have stopped it */
		kill(launcher->bridge.pid, SIGCONT);
	stop_if_over(launcher);
}

static void on_bridge_lost(void *owner)
{
	struct launcher *launcher = owner;
	launcher->bridge.is_silent = true;
	if (!launcher->gate.is_reaped)
		kill(launcher->gate.pid, SIGCONT);
	stop_if_over(launcher);
}

static void take_fault(struct launcher *launcher, const struct message *message)
{
	fault_set(launcher->fault, 0, message->detail, "%s", message->text);
	launcher->has_fault = true;
}

static void on_gate_fault(void *owner, const struct message *message, int *fd)
{
	if (!((struct launcher *)owner)->has_fault) /* else it only follows from the bridge's */
		take_fault(owner, message);
}

static void on_bridge_fault(void *owner, const struct message *message, int *fd)
{
	take_fault(owner, message);
}

/* Stops with the command's signal, which is how the shell learns that its job has stopped. */
static void on_stopped(void *owner, const struct message *message, int *fd)
{
	int number = message->value;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	/* Raised first, while blocked: a SIGCONT that comes after the look at the command then cancels it. */
	if (number != SIGSTOP)
		raise(number);
	if (process_state(message->caller.pid) != 'T') {
		sigtimedwait(&set, NULL, &(struct timespec){ 0 });
	} else if (number == SIGSTOP) {
		raise(number);
	} else {
		signal(number, SIG_DFL);
		pthread_sigmask(SIG_UNBLOCK, &set, NULL);
		pthread_sigmask(SIG_BLOCK, &set, NULL);
	}
}

static void on_exited(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	launcher->gate.has_finished = true;
	launcher->ending.status = message->value;
}

static void on_event(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	report_event(&launcher->report, message);
	if (message->id)
		channel_send(&launcher->bridge.channel, &(struct message){ .type = MSG_REPORTED, .id = message->id },
		             NULL);
}

static void on_notice(void *owner, const struct message *message, int *fd)
{
	report_notice(&((struct launcher *)owner)->report, message->text);
}

static void on_finished(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	launcher->bridge.has_finished = true;
	launcher->ending.denied = message->value;
	launcher->events_lost = message->id;
}

static const struct message_rule from_gate[] = {
	{ MSG_FAULT, false, on_gate_fault },
	{ MSG_STOPPED, false, on_stopped },
	{ MSG_EXITED, false, on_exited },
};

static const struct message_rule from_bridge[] = {
	{ MSG_FAULT, false, on_bridge_fault },
	{ MSG_EVENT, false, on_event },
	{ MSG_NOTICE, false, on_notice },
	{ MSG_FINISHED, false, on_finished },
};

/* Any child, not only those two: as a container's first process, jaild inherits every orphan. */
static void reap(struct launcher *launcher)
{
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		struct child *child = pid == launcher->gate.pid ? &launcher->gate : &launcher->bridge;
		if (pid == child->pid) {
			child->is_reaped = true;
			child->status = status;
		}
	}
}

static void on_signal(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct launcher *launcher = watcher->data;
	for (struct signalfd_siginfo info; read(watcher->fd, &info, sizeof(info)) == sizeof(info);) {
		pid_t sender = (pid_t)info.ssi_pid;
		struct message message = { .type = MSG_SIGNAL, .value = (int)info.ssi_signo, .caller.pid = sender };
		if (info.ssi_signo == SIGCHLD)
			reap(launcher);
		else if (sender != launcher->gate.pid && sender != getpid())
			channel_send(&launcher->bridge.channel, &message, NULL);
	}
}

static int fork_bridge(const struct options *options, int launcher, int gate)
{
	pid_t pid = fork();
	if (pid != 0)
		return pid;
	prctl(PR_SET_NAME, "nsbridge", 0, 0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0); /* it may be stopped, and not see its channel close */
	struct bridge_config config = {
		.settings = &options->settings,
		.hide_host_ports = options->hide_host_ports,
		.kill_on_denial = options->on_deny == ON_DENY_KILL,
		.report_all = options->log || options->learn,
		.direct = options->direct,
		.confine = confine_bridge,
	};
	_exit(bridge_main(&config, launcher, gate));
}

/* Fills in the launcher's end of a channel to each. */
static int fork_children(struct launcher *launcher, const struct options *options, const struct heritage *heritage,
                         int *gate, int *bridge)
{
	int between[2], ends[2];
	if (channel_pair(between, launcher->fault) < 0)
		return -EIO;
	AUTO_CLOSE int gate_side = between[0], bridge_side = between[1];
	if (channel_pair(ends, launcher->fault) < 0)
		return -EIO;
	*gate = ends[0];
	if ((launcher->gate.pid = fork()) == 0) {
		prctl(PR_SET_NAME, "jaild-gate", 0, 0, 0);
		fd_close(gate);
		fd_close(&bridge_side);
		_exit(keeper_main(options, heritage, ends[1], gate_side));
	}
	fd_close(&ends[1]);
	if (launcher->gate.pid < 0)
		return fault_set(launcher->fault, errno, NULL, "cannot start the gate");
	if (channel_pair(ends, launcher->fault) < 0)
		return -EIO;
	*bridge = ends[0];
	launcher->bridge.pid = fork_bridge(options, ends[1], bridge_side);
	fd_close(&ends[1]);
	return launcher->bridge.pid < 0 ? fault_set(launcher->fault, errno, NULL, "cannot start the bridge") : 0;
}

static int start(struct launcher *launcher, const struct options *options)
{
	static const struct channel_listener gate_listener = { from_gate, COUNT(from_gate), on_gate_lost };
	static const struct channel_listener bridge_listener = { from_bridge, COUNT(from_bridge), on_bridge_lost };
	struct fault *fault = launcher->fault;
	struct heritage heritage;
	AUTO_CLOSE int gate = -1, bridge = -1;
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); /* for the jail, should the gate be killed */
	int result = heritage_take(&heritage, fault);
	result = result ?: fork_children(launcher, options, &heritage, &gate, &bridge);
	result = result ?: channel_await(gate, &(struct message){ 0 }, fault);
	result = result ?: userns_map(launcher->gate.pid, &heritage.caps, fault);
	if (result < 0)
		return result;

	sigset_t all;
	sigfillset(&all);
	AUTO_CLOSE int signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
	int keep[] = { gate, bridge, signals, launcher->report.log.fd, STDERR_FILENO };
	if (signals < 0 || fd_close_others(keep, COUNT(keep)) < 0 || !(launcher->loop = loop_new()))
		return fault_set(fault, errno, NULL, "cannot start the launcher's event loop");
	channel_tell(gate, &(struct message){ .type = MSG_MAPPED });
	ev_io_init(&launcher->signals, on_signal, fd_move(&signals), EV_READ);
	launcher->signals.data = launcher;
	ev_io_start(launcher->loop, &launcher->signals);
	channel_start(&launcher->gate.channel, launcher->loop, &gate, &gate_listener, launcher);
	channel_start(&launcher->bridge.channel, launcher->loop, &bridge, &bridge_listener, launcher);
	return 0;
}

static void await_child(struct child *child)
{
	if (child->pid > 0 && !child->is_reaped)
		waitpid(child->pid, &child->status, 0);
}

static int judge_children(struct launcher *launcher)
{
	if (launcher->has_fault)
		return -EIO;
	if (launcher->gate.has_finished && launcher->bridge.has_finished && !launcher->gate.status &&
	    !launcher->bridge.status)
		return 0;
	/* Each ends in order when it loses the other, so the one that did not is the cause. */
	const struct child *lost = launcher->gate.status ? &launcher->gate : &launcher->bridge;
	return fault_set(launcher->fault, 0, NULL, "lost the %s (%s); the jail was ended",
	                 lost == &launcher->gate ? "gate" : "bridge",
	                 WIFSIGNALED(lost->status) ? strsignal(WTERMSIG(lost->status)) : "it failed");
}

int launcher_run(const struct options *options, struct ending *out, struct fault *fault)
{
	static struct launcher launcher;
	launcher.fault = fault;
	int result = diagnose_proc(fault) ?: report_open(&launcher.report, options, fault);
	if (result < 0)
		return result;
	result = start(&launcher, options);
	if (result == 0)
		ev_run(launcher.loop, 0);
	await_child(&launcher.gate);
	await_child(&launcher.bridge);
	if (launcher.gate.status)
		sweep(true);
	if (result < 0)
		return result;
	struct fault closing;
	if (report_close(&launcher.report, launcher.events_lost, !launcher.has_fault, &closing) < 0) {
		*fault = closing;
		return -EIO;
	}
	*out = launcher.ending;
	return judge_children(&launcher);
}
