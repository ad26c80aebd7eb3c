/*
 * The launcher distrusts the text in its children's messages. It holds the user's terminal and files, and stays outside
 * the jail, where nothing inside can trace it. It gives up the command's descriptors, so that they close when the
 * command closes them.
 */
#include "jaild/launcher.h"

#include "common/fd.h"
#include "common/kill_tree.h"
#include "common/process.h"
#include "common/signals.h"
#include "common/wipe.h"
#include "gate/main.h"
#include "gate/setup/diagnosis.h"
#include "gate/setup/environment.h"
#include "gate/setup/network_namespace.h"
#include "gate/setup/user_namespace.h"
#include "ipc/channel.h"
#include "jaild/control/server.h"
#include "jaild/followed_files.h"
#include "jaild/inside_status.h"
#include "jaild/report/report.h"
#include "jaild/roots/entry.h"
#include "jaild/stand_in.h"
#include "jaild/user/gpg_sockets.h"
#include "jaild/witness.h"
#include "nsbridge/main.h"
#include "policy/describe.h"
#include "protocols/main.h"
#include "seccomp/confine.h"

#include <argz.h>
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const double STOP_SECONDS = 10; /* for a jail that is told to stop, before it is ended by force */
static const double FORK_RETRY_SECONDS = 0.1;

struct child {
	pid_t pid;
	struct channel channel;
	bool is_reaped, is_silent, has_finished;
	int status;
};

struct launcher {
	struct options *options;
	struct naming *naming;   /* or NULL */
	struct channel *starter; /* NULL if the jail has a command */
	struct control control;
	ev_io starter_gone;
	ev_timer stopping;
	struct saved_state saved;
	struct ev_loop *loop;
	struct child gate, bridge;
	struct child protocols; /* it has no channel, and no pid until the bridge asks for it */
	int protocols_end;      /* of its channel to the bridge, until it is forked */
	ev_timer protocols_retry;
	struct inside_status inside_status;
	struct report report;
	struct file_copies copies;
	struct roots roots;
	struct new_variables new_variables; /* for the command */
	struct followed_files followed;
	ev_io signals;
	struct witness witness; /* unless the jail has no command */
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

static bool wake_child(const struct child *child)
{
	return child->pid > 0 && !child->is_reaped && process_state(child->pid) == 'T' &&
	       kill(child->pid, SIGCONT) == 0;
}

static void wake_children(void *owner)
{
	struct launcher *launcher = owner;
	wake_child(&launcher->gate);
	wake_child(&launcher->protocols);
	if (wake_child(&launcher->bridge)) /* it may be the witness, and this signal was not for the group */
		witness_saw(&launcher->witness, SIGCONT);
}

/* The gate is stuck, or the bridge waits for a receiver that takes nothing. */
static void on_stop_overdue(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct launcher *launcher = timer->data;
	if (!launcher->gate.is_reaped)
		kill(launcher->gate.pid, SIGKILL);
	channel_send(&launcher->bridge.channel, &(struct message){ MSG_ABANDON }, NULL);
}

static void stop_jail(void *owner)
{
	struct launcher *launcher = owner;
	wake_children(launcher);
	if (ev_is_active(&launcher->stopping))
		return;
	channel_send(&launcher->gate.channel, &(struct message){ MSG_STOP }, NULL);
	timer_restart(launcher->loop, &launcher->stopping, STOP_SECONDS);
}

static void on_starter_gone(struct ev_loop *loop, ev_io *watcher, int events)
{
	ev_io_stop(loop, watcher);
	stop_jail(watcher->data);
}

static void on_gate_lost(void *owner)
{
	struct launcher *launcher = owner;
	launcher->gate.is_silent = true;
	if (!launcher->bridge.is_reaped) /* it must still deliver, and the command may have stopped it */
		kill(launcher->bridge.pid, SIGCONT);
	wake_child(&launcher->protocols);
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

static void on_bridge_fault(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	fault_set(launcher->fault, 0, message->fault.remedy, "%s", message->fault.cause);
	launcher->has_fault = true;
}

static void on_gate_fault(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	if (!launcher->has_fault) /* else it only follows from the bridge's */
		on_bridge_fault(owner, message, fd);
}

static void on_gate_ready(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	if (!launcher->naming)
		return;
	control_start(&launcher->control, launcher->loop);
	if (!launcher->starter)
		return;
	channel_send(launcher->starter, message, NULL);
	ev_io_init(&launcher->starter_gone, on_starter_gone, launcher->starter->fd, EV_READ);
	launcher->starter_gone.data = launcher;
	watch_if(launcher->loop, &launcher->starter_gone, launcher->naming->agent);
}

/* Now that it is confined, /proc may hide the bridge, which then cannot serve as the witness. */
static void on_bridge_ready(void *owner, const struct message *message, int *fd)
{
	witness_renew(&((struct launcher *)owner)->witness);
}

/* With no command it is the spawner that has been stopped, and nobody else would continue it. */
static void on_stopped(void *owner, const struct message *message, int *fd)
{
	const struct launcher *launcher = owner;
	if (!launcher->starter)
		stand_in_stop(message->stopped.pid, message->stopped.signal);
	else if (process_parent(message->stopped.pid) == launcher->gate.pid)
		kill(message->stopped.pid, SIGCONT);
}

static void pass_to_control(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	if (launcher->naming)
		control_on_message(&launcher->control, message);
}

/* After a fault the jail is ending, and its mounts may be incomplete. */
static void on_files_checked(void *owner, const struct message *message, int *fd)
{
	if (!((struct launcher *)owner)->has_fault)
		pass_to_control(owner, message, fd);
}

static void on_exited(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	launcher->gate.has_finished = true;
	launcher->ending.status = message->exited.wait_status;
}

static void take_event(struct launcher *launcher, const struct message *message, struct channel *sender)
{
	uint32_t receipt = message->event.receipt;
	if (launcher->naming && message->event.event.outcome == OUTCOME_DENY)
		control_catch_up(&launcher->control);
	report_event(&launcher->report, &message->event.event);
	pass_to_control(launcher, message, NULL);
	if (receipt)
		channel_send(sender, &(struct message){ MSG_PRINTED, .printed = { receipt } }, NULL);
}

static void on_gate_event(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	take_event(launcher, message, &launcher->gate.channel);
}

static void on_event(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	take_event(launcher, message, &launcher->bridge.channel);
}

static void on_notice(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	report_notice(&launcher->report, message->notice.text);
	if (launcher->starter && launcher->naming->agent && ev_is_active(&launcher->stopping))
		channel_send(launcher->starter, message, NULL); /* the agent has ended, and its screen is free */
	pass_to_control(owner, message, fd);
}

static void on_refused(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	if (launcher->naming)
		control_catch_up(&launcher->control);
	if (message->type == MSG_NO_DATAGRAMS)
		report_no_datagrams(&launcher->report, &message->refused.caller);
	else
		report_hidden_keys(&launcher->report, &message->refused.caller);
}

/* What the gate has said before it passed this on came by another channel, and must be heard first. */
static void on_sync(void *owner, const struct message *message, int *fd)
{
	channel_catch_up(&((struct launcher *)owner)->gate.channel);
	pass_to_control(owner, message, fd);
}

static void on_lookup(void *owner, const struct message *message, int *fd)
{
	report_lookup(&((struct launcher *)owner)->report, &message->lookup);
}

static void count_events(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	launcher->ending.denied |= message->finished.denied || launcher->report.has_denied_tool;
	launcher->events_lost += message->finished.events_lost;
}

static void on_finished(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	launcher->bridge.has_finished = true;
	count_events(owner, message, fd);
}

static void on_inside_status(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	const struct options *options = launcher->options;
	const struct file_rules *files = options->files.confines ? &options->files.rules : NULL;
	inside_status_serve(&launcher->inside_status, launcher->loop,
	                    describe_rules(&options->settings, options->name_checking, files), fd);
}

/* For a child that the jail could subvert. Of the launcher's children only the bridge needs them. */
static void wipe_passwords(struct launcher *launcher)
{
	struct options *options = launcher->options;
	const struct agent_session *agent = launcher->naming ? launcher->naming->agent : NULL;
	if (agent)
		agent->wipe_settings(agent->owner);
	struct upstream_proxy *const proxies[] = { &options->upstream, &options->settings.upstream.plain,
		                                   &options->settings.upstream.tunnels };
	for (size_t i = 0; i < COUNT(proxies); i++)
		text_wipe(proxies[i]->authorization);
	environment_wipe_proxies();
}

/* Its namespaces are made as the jail's are, so that whatever lets a jail start lets this start too. */
static int isolate_protocols(struct fault *fault)
{
	setsid();
	int result = user_namespace_create(fault) ?: network_namespace_create(fault);
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	return result ?: confine_protocols(fault);
}

/* The command may have used up a limit on processes, which must not end the jail. What needs this process waits. */
static void fork_protocols(struct ev_loop *loop, ev_timer *retry, int events)
{
	struct launcher *launcher = retry->data;
	if ((launcher->protocols.pid = fork()) == 0) {
		prctl(PR_SET_NAME, "jaild-protocols", 0, 0, 0);
		wipe_passwords(launcher);
		for (char **variable = environ; *variable; variable++) /* some are hidden from the jail */
			text_wipe(*variable);
		_exit(protocols_main(&launcher->protocols_end, &launcher->options->settings.secrets,
		                     isolate_protocols));
	}
	if (launcher->protocols.pid > 0)
		fd_close(&launcher->protocols_end);
	else if (!ev_is_active(retry)) /* a line needs a thread too, so this may be lost */
		report_notice(&launcher->report, "cannot start jaild-protocols yet, so lookups and the proxies wait");
	timer_restart(loop, retry, launcher->protocols.pid > 0 ? 0 : FORK_RETRY_SECONDS);
}

static void start_protocols(void *owner, const struct message *message, int *fd)
{
	struct launcher *launcher = owner;
	if (launcher->protocols.pid || *fd < 0) /* the bridge then finds the channel closed */
		return;
	launcher->protocols_end = fd_move(fd);
	ev_init(&launcher->protocols_retry, fork_protocols);
	launcher->protocols_retry.data = launcher;
	fork_protocols(launcher->loop, &launcher->protocols_retry, EV_TIMER);
}

static const struct message_rule from_gate[] = {
	{ MSG_UNSHARED, PHASE_SETUP },
	{ MSG_FAULT, PHASE_SETUP, on_gate_fault, .next = PHASE_ENDED },
	{ MSG_NOTICE, PHASE_SETUP, on_notice },
	{ MSG_READY, PHASE_SETUP, on_gate_ready, .next = PHASE_SERVING },
	{ MSG_FAULT, PHASE_SERVING, on_gate_fault }, /* as when the command's user cannot be changed */
	{ MSG_NOTICE, PHASE_SERVING, on_notice },
	{ MSG_EVENT, PHASE_SERVING, on_gate_event },
	{ MSG_NO_DATAGRAMS, PHASE_SERVING, on_refused },
	{ MSG_NO_SSH_AGENT, PHASE_SERVING, on_refused },
	{ MSG_INSIDE_STATUS, PHASE_SERVING, on_inside_status, .brings_fd = true },
	{ MSG_NEW_SKILLS, PHASE_SERVING, pass_to_control },
	{ MSG_CHECK_FILES, PHASE_SERVING, on_files_checked },
	{ MSG_RULING, PHASE_SERVING, pass_to_control },
	{ MSG_INQUIRE_PATH, PHASE_SERVING, pass_to_control },
	{ MSG_STOPPED, PHASE_SERVING, on_stopped },
	{ MSG_FINISHED, PHASE_SERVING, count_events },
	{ MSG_EXITED, PHASE_SERVING, on_exited, .next = PHASE_ENDED },
};

static const struct message_rule from_bridge[] = {
	{ MSG_FAULT, PHASE_SETUP, on_bridge_fault, .next = PHASE_ENDED },
	{ MSG_READY, PHASE_SETUP, on_bridge_ready, .next = PHASE_SERVING },
	{ MSG_EVENT, PHASE_SERVING, on_event },
	{ MSG_NOTICE, PHASE_SERVING, on_notice },
	{ MSG_START_PROTOCOLS, PHASE_SERVING, start_protocols, .brings_fd = true },
	{ MSG_LOOKUP, PHASE_SERVING, on_lookup },
	{ MSG_QUESTION, PHASE_SERVING, pass_to_control },
	{ MSG_WITHDRAW, PHASE_SERVING, pass_to_control },
	{ MSG_UNRELAYED, PHASE_SERVING, pass_to_control },
	{ MSG_CONNECTION, PHASE_SERVING, pass_to_control },
	{ MSG_SERVER, PHASE_SERVING, pass_to_control },
	{ MSG_SYNC, PHASE_SERVING, on_sync },
	{ MSG_FAULT, PHASE_SERVING, on_bridge_fault, .next = PHASE_ENDED },
	{ MSG_FINISHED, PHASE_SERVING, on_finished, .next = PHASE_ENDED },
};

/* Any child, not only those three: as a container's first process, jaild inherits every orphan. */
static void reap(struct launcher *launcher)
{
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		witness_note_reaped(&launcher->witness, pid);
		struct child *const children[] = { &launcher->gate, &launcher->bridge, &launcher->protocols };
		for (size_t i = 0; i < COUNT(children); i++) {
			if (pid == children[i]->pid && !children[i]->is_reaped) {
				children[i]->is_reaped = true;
				children[i]->status = status;
			}
		}
	}
}

/* The gate's signals only wake this process, and its own are for stopping as the command has. */
static void pass_signal(struct launcher *launcher, int number, pid_t sender)
{
	struct message message = { MSG_PASS_SIGNAL,
		                   .pass_signal = { number, witness_saw(&launcher->witness, number) } };
	if (sender == launcher->gate.pid || sender == getpid())
		return;
	if (signal_asks_to_end(number))
		channel_catch_up(&launcher->gate.channel); /* the command may have ended already */
	if (!launcher->gate.has_finished)
		channel_send(&launcher->gate.channel, &message, NULL);
	else if (signal_asks_to_end(number))
		channel_send(&launcher->bridge.channel, &(struct message){ MSG_ABANDON }, NULL);
}

static void on_signal(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct launcher *launcher = watcher->data;
	for (struct signalfd_siginfo info; read(watcher->fd, &info, sizeof(info)) == sizeof(info);) {
		int number = (int)info.ssi_signo;
		if (number == SIGCHLD)
			reap(launcher);
		else if (!launcher->starter)
			pass_signal(launcher, number, (pid_t)info.ssi_pid);
		else if (signal_asks_to_end(number))
			stop_jail(launcher);
	}
}

static int become_gate(struct launcher *launcher, int *to_launcher, int *to_bridge, int spawner)
{
	const struct options *options = launcher->options;
	prctl(PR_SET_NAME, "jaild-gate", 0, 0, 0);
	wipe_passwords(launcher);
	secrets_drop_values(&launcher->options->settings.secrets);
	fd_close(&launcher->roots.key_file);
	fd_close(&launcher->roots.folder);
	for (char *next = NULL; (next = argz_next(launcher->new_variables.text, launcher->new_variables.length, next));)
		if (putenv(next) != 0)
			return EXIT_FAILURE;
	struct gate_config config = {
		.command = launcher->starter ? NULL : options->operands,
		.spawner = spawner,
		.in_place_of_command = options->in_place_of_command,
		.user = &options->user,
		.saved = &launcher->saved,
		.copies = &launcher->copies,
		.file_rules = options->files.confines ? &options->files.rules : NULL,
		.file_plan = options->files.confines ? &options->files.plan : NULL,
		.skills_folder =
		        launcher->naming && launcher->naming->agent ? launcher->naming->agent->skills_folder : NULL,
		.keep_fds = options->keep_fds,
		.keep_fd_count = options->keep_fd_count,
		.direct = options->direct,
		.unix_datagrams = options->settings.policy.had_datagrams,
		.follows_servers = launcher->naming || options->settings.publications.count ||
		                   policy_has_udp(&options->settings.policy),
		.kill_on_denial = options->on_deny == ON_DENY_KILL,
		.sees_every_write = options->on_deny == ON_DENY_FAIL || options->on_deny == ON_DENY_KILL ||
		                    options->log || options->learn,
		.proxy_env = options->proxy_env,
		.quiet = options->quiet,
	};
	return gate_main(&config, to_launcher, to_bridge);
}

static int become_bridge(struct launcher *launcher, int *to_launcher, int *to_gate)
{
	struct options *options = launcher->options;
	prctl(PR_SET_NAME, "nsbridge", 0, 0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0); /* it may be stopped, and not see its channel close */
	secrets_drop_values(&options->settings.secrets);
	struct bridge_config config = {
		.settings = &options->settings,
		.name_checking = options->name_checking,
		.hide_host_ports = options->hide_host_ports,
		.kill_on_denial = options->on_deny == ON_DENY_KILL,
		.ask_on_denial = options->on_deny == ON_DENY_ASK ||
		                 (options->on_deny == ON_DENY_REPORT && launcher->naming && launcher->naming->agent),
		.report_all = options->log || options->learn || launcher->naming,
		.direct = options->direct,
		.may_poll = !options->no_polling,
		.confine = confine_bridge,
	};
	return bridge_main(&config, to_launcher, to_gate);
}

/* Gives the spawner's end of its channel. */
static int open_control(struct launcher *launcher, int *spawner)
{
	struct control_config config = { launcher->options,       &launcher->report, &launcher->bridge.channel,
		                         &launcher->gate.channel, &launcher->roots,  launcher->naming->agent,
		                         wake_children,           stop_jail,         launcher };
	AUTO_CLOSE int ours = -1;
	if (channel_pair(&ours, spawner, launcher->fault) < 0)
		return -EIO;
	control_open(&launcher->control, &config, &launcher->naming->listener, &ours);
	return 0;
}

/* Each pair of the three processes gets a channel. The bridge closes what it inherits; the gate must not pass it on. */
static int fork_children(struct launcher *launcher)
{
	static const struct protocol gate_protocol = { from_gate, COUNT(from_gate), on_gate_lost };
	static const struct protocol bridge_protocol = { from_bridge, COUNT(from_bridge), on_bridge_lost };
	struct fault *fault = launcher->fault;
	AUTO_CLOSE int gate_side = -1, bridge_side = -1, ours = -1, theirs = -1, spawner = -1;
	if ((launcher->naming && open_control(launcher, &spawner) < 0) ||
	    channel_pair(&gate_side, &bridge_side, fault) < 0 || channel_pair(&ours, &theirs, fault) < 0)
		return -EIO;
	if ((launcher->gate.pid = fork()) == 0) {
		fd_close(&ours);
		fd_close(&bridge_side);
		_exit(become_gate(launcher, &theirs, &gate_side, spawner));
	}
	if (launcher->gate.pid < 0)
		return fault_set(fault, errno, NULL, "cannot start the gate");
	fd_close(&theirs);
	channel_open(&launcher->gate.channel, &ours, &gate_protocol, launcher);

	if (channel_pair(&ours, &theirs, fault) < 0)
		return -EIO;
	if ((launcher->bridge.pid = fork()) == 0)
		_exit(become_bridge(launcher, &theirs, &bridge_side));
	if (launcher->bridge.pid < 0)
		return fault_set(fault, errno, NULL, "cannot start the bridge");
	channel_open(&launcher->bridge.channel, &ours, &bridge_protocol, launcher);
	roots_send(&launcher->roots, &launcher->bridge.channel);
	return 0;
}

static int start_loop(struct launcher *launcher)
{
	AUTO_CLOSE int signals = signal_open_all();
	int keep[] = { launcher->gate.channel.fd,
		       launcher->bridge.channel.fd,
		       signals,
		       launcher->report.log.fd,
		       launcher->report.learn.file.folder,
		       launcher->roots.folder,
		       STDERR_FILENO,
		       launcher->naming ? launcher->control.listener : -1,
		       launcher->naming ? launcher->control.spawner.fd : -1,
		       launcher->starter ? launcher->starter->fd : -1 };
	if (signals < 0 || fd_close_others(keep, COUNT(keep)) < 0 || !(launcher->loop = loop_new()))
		return fault_set(launcher->fault, errno, NULL, "cannot start the launcher's event loop");
	ev_io_init(&launcher->signals, on_signal, fd_move(&signals), EV_READ);
	ev_init(&launcher->stopping, on_stop_overdue);
	launcher->signals.data = launcher->stopping.data = launcher;
	report_start(&launcher->report, launcher->loop, launcher->gate.pid, !launcher->starter);
	if (!launcher->starter)
		witness_borrow(&launcher->witness, launcher->bridge.pid);
	ev_io_start(launcher->loop, &launcher->signals);
	channel_start(&launcher->gate.channel, launcher->loop);
	channel_start(&launcher->bridge.channel, launcher->loop);
	followed_files_start(&launcher->followed, &launcher->bridge.channel, launcher->options->files.confines);
	return 0;
}

/* A jail with no command outlives its starter, whose caller may be waiting for a pipe to close. */
static int give_up_streams(const struct launcher *launcher)
{
	int keep[] = { launcher->naming->listener, launcher->starter->fd, launcher->report.log.fd,
		       launcher->report.learn.file.folder };
	int result = fd_close_others(keep, COUNT(keep));
	return result < 0 ? fault_set(launcher->fault, -result, NULL, "cannot close the launcher's descriptors") : 0;
}

/* An agent's user may choose "downloads only" while a client waits, which by then has read its roots. */
static int prepare_opening(struct launcher *launcher)
{
	struct options *options = launcher->options;
	if (!roots_are_needed(&options->settings) && options->command != COMMAND_AGENT)
		return 0;
	return roots_make(&launcher->roots, &launcher->copies, launcher->fault)
	               ?: entry_revise(&launcher->roots, options->operands, environ, &launcher->new_variables,
	                               launcher->fault);
}

static int start(struct launcher *launcher)
{
	struct fault *fault = launcher->fault;
	user_add_copies(&launcher->options->user, &launcher->copies); /* it may wait, so signals are not blocked yet */
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);                    /* for the jail, should the gate be killed */
	if (!launcher->options->files.confines)
		gpg_sockets_keep(&launcher->options->user, &launcher->options->settings.policy, &launcher->copies);
	followed_files_note(&launcher->followed, user_uid(&launcher->options->user));
	int result = saved_state_take(&launcher->saved, fault);
	if (launcher->starter)
		result = result ?: give_up_streams(launcher);
	result = result ?: prepare_opening(launcher) ?: fork_children(launcher);
	result = result ?: channel_await(&launcher->gate.channel, MSG_UNSHARED, NULL, fault);
	result = result ?: user_namespace_map(launcher->gate.pid, &launcher->saved.caps, fault);
	result = result ?: start_loop(launcher);
	if (result == 0)
		channel_send(&launcher->gate.channel, &(struct message){ MSG_MAPPED }, NULL);
	return result;
}

/* A child that still waits for the launcher ends when its channel does. */
static void await_child(struct child *child)
{
	if (child->channel.protocol)
		channel_close(&child->channel);
	if (child->pid > 0 && !child->is_reaped)
		waitpid(child->pid, &child->status, 0);
}

static int blame(struct launcher *launcher, const struct child *lost)
{
	return process_lost(launcher->fault, lost == &launcher->gate ? "gate" : "bridge", lost->status);
}

/* Each child ends in order when it loses the other, so one that died of a signal is the cause of all else. */
static int find_crash(struct launcher *launcher)
{
	if (WIFSIGNALED(launcher->gate.status))
		return blame(launcher, &launcher->gate);
	return WIFSIGNALED(launcher->bridge.status) ? blame(launcher, &launcher->bridge) : 0;
}

static int judge_children(struct launcher *launcher)
{
	if (find_crash(launcher) < 0 || launcher->has_fault)
		return -EIO;
	if (launcher->gate.has_finished && launcher->bridge.has_finished && !launcher->gate.status &&
	    !launcher->bridge.status)
		return 0;
	return blame(launcher, launcher->gate.status ? &launcher->gate : &launcher->bridge);
}

static int run_to_end(struct launcher *launcher)
{
	int result = start(launcher);
	if (result == 0)
		ev_run(launcher->loop, 0);
	witness_stop(&launcher->witness);
	followed_files_stop(&launcher->followed);
	await_child(&launcher->gate);
	await_child(&launcher->bridge);
	if (launcher->protocols.pid > 0 && !launcher->protocols.is_reaped)
		kill(launcher->protocols.pid, SIGKILL);
	await_child(&launcher->protocols);
	if (launcher->gate.status)
		kill_tree(true);
	if (result < 0)
		return find_crash(launcher) ?: result;
	if (!launcher->starter && launcher->ending.status)
		report_failure(&launcher->report, NO_EXEC);
	struct fault closing;
	if (report_close(&launcher->report, launcher->events_lost, !launcher->has_fault, &closing) < 0) {
		*launcher->fault = closing;
		return -EIO;
	}
	return judge_children(launcher);
}

int launcher_run(struct options *options, struct naming *naming, struct ending *out, struct fault *fault)
{
	static struct launcher launcher;
	launcher.options = options;
	launcher.naming = naming;
	launcher.starter = naming ? naming->starter : NULL;
	launcher.fault = fault;
	launcher.roots = (struct roots){ options, -1, -1 };
	int result = diagnose_proc(fault) ?: report_open(&launcher.report, options, fault) ?: run_to_end(&launcher);
	roots_remove(&launcher.roots);
	if (launcher.control.loop)
		control_close(&launcher.control, result < 0 ? fault : NULL);
	*out = launcher.ending;
	return result;
}
