#include "jaild/exec/command.h"

#include "common/exit_status.h"
#include "common/fd.h"
#include "common/process.h"
#include "common/signals.h"
#include "gate/exec/launch.h"
#include "jaild/exec/inheritance.h"
#include "jaild/report/closed_sockets.h"
#include "jaild/report/say.h"
#include "jaild/stand_in.h"
#include "jaild/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

struct execution {
	struct ev_loop *loop;
	struct channel control, monitor;
	struct terminal terminal;
	struct witness witness;
	ev_io signals;

	bool has_exited, is_over, has_reply, has_fault;
	bool was_told_to_end; /* by a signal, which the command may have caught */
	int wait_status;
	struct control_reply reply;
	struct fault fault, notice;
};

static void pass_signal(struct execution *execution, int number, bool to_group)
{
	channel_send(&execution->monitor, &(struct message){ MSG_PASS_SIGNAL, .pass_signal = { number, to_group } },
	             NULL);
}

static void tell_foreground(void *owner)
{
	struct execution *execution = owner;
	if (execution->terminal.is_taken)
		terminal_begin_handover(&execution->terminal);
	channel_send(&execution->monitor,
	             &(struct message){ MSG_FOREGROUND, .foreground = { execution->terminal.is_taken } }, NULL);
}

static void on_handed_over(void *owner, const struct message *message, int *fd)
{
	terminal_end_handover(&((struct execution *)owner)->terminal);
}

/*
 * A key such as Ctrl-C goes only to the command's terminal. Outside, the script that runs this process would have had
 * the signal too. It gets it once the command has stopped or ended, and the user's terminal has its modes back.
 */
static void share_signal_at_end(const struct execution *execution)
{
	const struct terminal *terminal = &execution->terminal;
	int status = execution->wait_status;
	if (WIFSIGNALED(status) && sigismember(&terminal->typed, WTERMSIG(status)) == 1)
		kill(0, WTERMSIG(status));
	else if (terminal->signal_owed)
		kill(0, terminal->signal_owed);
}

static void stop_with_command(struct execution *execution, pid_t command, int number)
{
	sigset_t *typed = &execution->terminal.typed;
	signal_wake_on_message(execution->monitor.fd, true); /* the command has then gone on, or ended */
	if (number == SIGTSTP && sigismember(typed, SIGTSTP) == 1) {
		sigdelset(typed, SIGTSTP);
		stand_in_stop_group(command);
	} else {
		ev_invoke(execution->loop, &execution->signals, EV_READ); /* a stop would discard a waiting SIGCONT */
		stand_in_stop(command, number);
	}
	signal_wake_on_message(execution->monitor.fd, false);
}

static bool is_pending(int number)
{
	sigset_t pending;
	return sigpending(&pending) == 0 && sigismember(&pending, number) == 1;
}

static void on_stopped(void *owner, const struct message *message, int *fd)
{
	struct execution *execution = owner;
	int number = message->stopped.signal;
	pid_t command = process_id(*fd);
	bool wants_terminal = number == SIGTTIN || number == SIGTTOU;
	if (wants_terminal && !execution->terminal.is_taken && terminal_take(&execution->terminal)) {
		tell_foreground(execution);
		pass_signal(execution, SIGCONT, true);
		return;
	}
	terminal_release(&execution->terminal);
	tell_foreground(execution);
	stop_with_command(execution, command, number);
	if (execution->terminal.is_alone && terminal_take(&execution->terminal))
		tell_foreground(execution);
	if (is_pending(SIGCONT) || process_state(command) != 'T')
		return;
	/* The kernel has discarded the stop, since no shell could continue this process group. Nor could one give it
	 * the terminal. */
	if (wants_terminal)
		terminal_hang_up(&execution->terminal);
	pass_signal(execution, SIGCONT, true);
}

/* By exiting, or by a crash. */
static bool has_ended_by_itself(const struct execution *execution)
{
	int status = execution->wait_status, number = WTERMSIG(status);
	return execution->has_exited && !execution->was_told_to_end &&
	       (WIFEXITED(status) || number == SIGABRT || number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
	        number == SIGILL);
}

/*
 * Outside, a command would still be waiting to write what its terminal has not taken, as after Ctrl-S. So its output
 * is worth any wait, unless something has ended the command, which would have ended that write too.
 */
static bool release_after_end(struct execution *execution)
{
	if (has_ended_by_itself(execution) && !execution->reply.has_ended && execution->control.fd >= 0)
		terminal_await_output(&execution->terminal, execution->control.fd);
	return terminal_release(&execution->terminal);
}

/* The launcher's reply is slow if that is suspended, so Ctrl-C must work meanwhile. */
static void await_reply(struct execution *execution)
{
	if (execution->is_over)
		return;
	execution->is_over = true;
	release_after_end(execution);
	channel_send(&execution->control, &(struct message){ MSG_COMMAND_ENDED, .exited = { execution->wait_status } },
	             NULL);
}

static void on_exited(void *owner, const struct message *message, int *fd)
{
	struct execution *execution = owner;
	execution->has_exited = true;
	execution->wait_status = message->exited.wait_status;
	await_reply(execution);
}

/* Both are printed at the end, when the terminal has its modes back. */
static void on_notice(void *owner, const struct message *message, int *fd)
{
	fault_set(&((struct execution *)owner)->notice, 0, NULL, "%s", message->notice.text);
}

static void on_fault(void *owner, const struct message *message, int *fd)
{
	struct execution *execution = owner;
	execution->has_fault = fault_set(&execution->fault, 0, message->fault.remedy, "%s", message->fault.cause);
}

/* The launcher's reply then tells whether the jail has ended. */
static void on_monitor_lost(void *owner)
{
	await_reply(owner);
}

static void on_done(void *owner, const struct message *message, int *fd)
{
	struct execution *execution = owner;
	execution->has_reply = true;
	execution->reply = message->done;
	ev_break(execution->loop, EVBREAK_ALL);
}

static void on_control_lost(void *owner)
{
	ev_break(((struct execution *)owner)->loop, EVBREAK_ALL);
}

static const struct message_rule from_monitor[] = {
	{ MSG_NEW_TERMINAL, PHASE_SERVING, .brings_fd = true },
	{ MSG_STOPPED, PHASE_SERVING, on_stopped, .brings_fd = true },
	{ MSG_CONTINUED, PHASE_SERVING },
	{ MSG_HANDED_OVER, PHASE_SERVING, on_handed_over },
	{ MSG_NOTICE, PHASE_SERVING, on_notice },
	{ MSG_FAULT, PHASE_SERVING, on_fault },
	{ MSG_EXITED, PHASE_SERVING, on_exited, .next = PHASE_ENDED },
};

static const struct message_rule from_launcher[] = {
	{ MSG_DONE, PHASE_SERVING, on_done, .next = PHASE_ENDED },
	{ MSG_FAULT, PHASE_SERVING, on_fault, .next = PHASE_ENDED },
};

static void handle_signal(struct execution *execution, const struct signalfd_siginfo *info)
{
	struct terminal *terminal = &execution->terminal;
	int number = (int)info->ssi_signo;
	bool is_own = info->ssi_code == SI_USER && (pid_t)info->ssi_pid == getpid();
	bool is_wake_up = number == SIGCONT && info->ssi_code > 0 && info->ssi_code != SI_KERNEL;
	if (number == SIGCHLD || is_own || is_wake_up)
		return;
	bool went_to_group = witness_saw(&execution->witness, number);
	execution->was_told_to_end |= signal_asks_to_end(number);
	if (execution->is_over && signal_asks_to_end(number)) /* the launcher may be suspended */
		ev_break(execution->loop, EVBREAK_ALL);
	if (number == SIGWINCH || number == SIGCONT)
		terminal_copy_size(terminal);
	if (number == SIGCONT && !execution->is_over && terminal->is_alone && terminal_take(terminal))
		tell_foreground(execution);
	if (number != SIGWINCH || !terminal->is_taken || !went_to_group) /* else the new size has brought its own */
		pass_signal(execution, number, went_to_group);
}

static void on_signal(struct ev_loop *loop, ev_io *watcher, int events)
{
	for (struct signalfd_siginfo info; read(watcher->fd, &info, sizeof(info)) == sizeof(info);)
		handle_signal(watcher->data, &info);
}

static void lend_stderr(struct execution *execution)
{
	int errors = fcntl(terminal_stand_in(&execution->terminal, STDERR_FILENO), F_DUPFD_CLOEXEC, 0);
	channel_send(&execution->control, &(struct message){ MSG_HEAR }, &errors);
}

static int meet_monitor(struct execution *execution, int *control, int launch)
{
	static const struct protocol control_protocol = { from_launcher, COUNT(from_launcher), on_control_lost };
	static const struct protocol monitor_protocol = { from_monitor, COUNT(from_monitor), on_monitor_lost };
	AUTO_CLOSE int ours = -1, theirs = -1;
	if (channel_pair(&ours, &theirs, &execution->fault) < 0)
		return -EIO;
	channel_open(&execution->control, control, &control_protocol, execution);
	channel_open(&execution->monitor, &ours, &monitor_protocol, execution);
	lend_stderr(execution);
	channel_send_copy(&execution->control, &(struct message){ MSG_LAUNCH }, launch); /* it takes the secrets out */
	channel_send(&execution->control, &(struct message){ MSG_SPAWN }, &theirs);
	return 0;
}

/* The monitor makes it, since under file rules only a pseudo-terminal of the jail's own has a name there. */
static int open_terminal(struct execution *execution)
{
	channel_send(&execution->monitor, &(struct message){ MSG_NEW_TERMINAL }, NULL);
	int master = channel_await_fd(&execution->monitor, MSG_NEW_TERMINAL, NULL, &execution->fault);
	/* The command can do without one, and why there is no monitor is for the launcher to say. */
	if (master < 0 && master != -EMFILE && master != -EPIPE)
		return master;
	terminal_open(&execution->terminal, &master);
	lend_stderr(execution);
	return 0;
}

static int start(struct execution *execution, int *control, const struct exec_request *request)
{
	struct terminal *terminal = &execution->terminal;
	struct fault *fault = &execution->fault;
	AUTO_CLOSE int launch = launch_pack(request->arguments, fault);
	if (launch < 0)
		return launch;
	ev_io_init(&execution->signals, on_signal, signal_open_all(), EV_READ);
	if (execution->signals.fd < 0 || !(execution->loop = loop_new()))
		return fault_set(fault, errno, NULL, "cannot start an event loop");
	execution->signals.data = terminal->owner = execution;
	ev_io_start(execution->loop, &execution->signals);
	signal(SIGCHLD, SIG_DFL); /* only now: launch_pack() has noted which signals were ignored */
	witness_start(&execution->witness);
	terminal->released = tell_foreground;
	bool has_terminal = terminal_init(terminal, execution->loop, request->has_terminal);
	if (meet_monitor(execution, control, launch) < 0 || (has_terminal && open_terminal(execution) < 0))
		return -EIO;
	channel_start(&execution->control, execution->loop);
	channel_start(&execution->monitor, execution->loop);
	if (inheritance_send(&execution->monitor, terminal, request->keep_fds, request->keep_fd_count, fault) < 0)
		return -EIO;
	if (terminal->slave >= 0)
		inheritance_lend(&execution->monitor, DESCRIPTOR_SLAVE, terminal->slave, 0);
	bool is_foreground = terminal->is_alone && terminal_take(terminal);
	if (is_foreground)
		terminal_begin_handover(terminal);
	channel_send(&execution->monitor, &(struct message){ MSG_LAUNCH, .launch = { is_foreground } }, &launch);
	return 0;
}

/* If what the command has left running still holds its terminal, the monitor goes on copying the output. */
static void leave_terminal(struct execution *execution)
{
	fd_close(&execution->terminal.slave);
	if (!release_after_end(execution))
		return;
	AUTO_CLOSE int user = fd_open_at(AT_FDCWD, "/dev/tty", O_WRONLY | O_NOCTTY);
	inheritance_lend(&execution->monitor, DESCRIPTOR_TERMINAL, user, 0);
	inheritance_lend(&execution->monitor, DESCRIPTOR_MASTER, execution->terminal.master, 0);
}

static int find_status(struct execution *execution)
{
	if (!execution->has_fault && !execution->has_exited && !execution->reply.has_ended)
		execution->has_fault = fault_set(
		        &execution->fault, 0, "jaild list", "lost %s",
		        execution->has_reply ? "the command: its parent, jaild-monitor, was killed" : "the jail");
	if (execution->has_fault)
		return W_EXITCODE(say_fault(&execution->fault), 0);
	if (execution->reply.fails)
		return W_EXITCODE(STATUS_DENIED, 0);
	return execution->has_exited ? execution->wait_status : W_EXITCODE(0, SIGKILL);
}

int exec_command(int *control, const struct exec_request *request)
{
	static struct execution execution;
	/* Which of the two applies is known only from the reply. */
	struct closed_sockets closed = closed_sockets_find(request->keep_fds, request->keep_fd_count, false);
	struct closed_sockets closed_by_file_rules =
	        closed_sockets_find(request->keep_fds, request->keep_fd_count, true);
	if (start(&execution, control, request) < 0)
		return W_EXITCODE(say_fault(&execution.fault), 0);
	ev_run(execution.loop, 0);
	channel_catch_up(&execution.monitor);
	witness_stop(&execution.witness);
	leave_terminal(&execution);
	if (execution.notice.cause[0])
		say("%s", execution.notice.cause);
	if (execution.has_exited && !execution.has_fault && !execution.reply.is_quiet)
		closed_sockets_mention(execution.reply.confines_files ? &closed_by_file_rules : &closed,
		                       execution.wait_status);
	share_signal_at_end(&execution);
	return find_status(&execution);
}
