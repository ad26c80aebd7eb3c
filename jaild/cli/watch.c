/* jaild watch: joins a named jail's attempts and questions to a view, until either ends. */
#include "common/signals.h"
#include "jaild/cli/commands.h"
#include "jaild/control/client.h"
#include "jaild/report/say.h"
#include "jaild/stand_in.h"
#include "jaild/watch/view.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct watch {
	const char *name;
	const struct watch_view *view;
	struct ev_loop *loop;
	struct channel jail;
	ev_io input, signals;
	ev_prepare flush;
	struct fault fault;
	bool has_fault, has_ended;
	int signal;
};

static void on_ready(void *owner, const struct message *message, int *fd)
{
	const struct watch *watch = owner;
	say("watching %s; Ctrl-C ends this, and leaves the jail running", watch->name);
}

static void on_event(void *owner, const struct message *message, int *fd)
{
	((struct watch *)owner)->view->show_attempt(&message->event.event);
}

static void on_question(void *owner, const struct message *message, int *fd)
{
	((struct watch *)owner)->view->show_question(message->question.id, &message->question.event);
}

static void on_withdraw(void *owner, const struct message *message, int *fd)
{
	((struct watch *)owner)->view->withdraw_question(message->withdraw.id);
}

static void on_notice(void *owner, const struct message *message, int *fd)
{
	((struct watch *)owner)->view->show_notice(message->notice.text);
}

static void on_done(void *owner, const struct message *message, int *fd)
{
	((struct watch *)owner)->has_ended = true;
}

static void on_fault(void *owner, const struct message *message, int *fd)
{
	struct watch *watch = owner;
	watch->has_fault = fault_set(&watch->fault, 0, message->fault.remedy, "%s", message->fault.cause);
}

static void on_lost(void *owner)
{
	struct watch *watch = owner;
	if (!watch->has_ended && !watch->has_fault)
		watch->has_fault = fault_set(&watch->fault, 0, "jaild list", "lost the jail %s", watch->name);
	ev_break(watch->loop, EVBREAK_ALL);
}

/* In the background a read of the terminal fails, since SIGTTIN is blocked. The watch goes on without answers. */
static void on_input(struct ev_loop *loop, ev_io *watcher, int events)
{
	const struct watch *watch = watcher->data;
	uint8_t input[4096];
	ssize_t length = read(STDIN_FILENO, input, sizeof(input));
	if (length < 0 && errno == EAGAIN)
		return;
	if (length <= 0)
		ev_io_stop(loop, watcher);
	watch->view->take_input((struct bytes){ input, length < 0 ? 0 : (size_t)length });
}

static void on_signal(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct watch *watch = watcher->data;
	struct signalfd_siginfo info;
	if (read(watcher->fd, &info, sizeof(info)) == sizeof(info)) {
		watch->signal = (int)info.ssi_signo;
		ev_break(loop, EVBREAK_ALL);
	}
}

static void before_waiting(struct ev_loop *loop, ev_prepare *flush, int events)
{
	if (fflush(stdout) == EOF)
		ev_break(loop, EVBREAK_ALL);
}

/* On a terminal the view has modes to put back first. Elsewhere a signal must also end a write that is stuck. */
static int open_signals(const struct watch *watch)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; watch->view == &screen_view && isatty(STDIN_FILENO) && i < COUNT(endings); i++)
		sigaddset(&set, endings[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal_block_if(SIGTTIN, true);
	return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static int start(struct watch *watch, int *control)
{
	static const struct message_rule from_jail[] = {
		{ MSG_READY, PHASE_SERVING, on_ready },
		{ MSG_EVENT, PHASE_SERVING, on_event },
		{ MSG_QUESTION, PHASE_SERVING, on_question },
		{ MSG_WITHDRAW, PHASE_SERVING, on_withdraw },
		{ MSG_NOTICE, PHASE_SERVING, on_notice },
		{ MSG_DONE, PHASE_SERVING, on_done, .next = PHASE_ENDED },
		{ MSG_FAULT, PHASE_SERVING, on_fault, .next = PHASE_ENDED },
	};
	static const struct protocol protocol = { from_jail, COUNT(from_jail), on_lost };
	channel_open(&watch->jail, control, &protocol, watch);
	ev_io_init(&watch->input, on_input, STDIN_FILENO, EV_READ);
	ev_io_init(&watch->signals, on_signal, open_signals(watch), EV_READ);
	ev_prepare_init(&watch->flush, before_waiting);
	watch->input.data = watch->signals.data = watch;
	if (watch->signals.fd < 0 || !(watch->loop = loop_new()))
		return fault_set(&watch->fault, errno, NULL, "cannot start an event loop");
	ev_io_start(watch->loop, &watch->input);
	ev_io_start(watch->loop, &watch->signals);
	ev_prepare_start(watch->loop, &watch->flush);
	channel_start(&watch->jail, watch->loop);
	watch->view->start(watch->loop, &watch->jail);
	channel_send(&watch->jail, &(struct message){ MSG_WATCH }, NULL);
	return 0;
}

int watch_main(struct options *options)
{
	static struct watch watch;
	if (options->operand_count != 1)
		return say_usage("watch takes the name of one jail", "jaild watch NAME");
	watch.name = options->operands[0];
	watch.view = options->json ? &json_view : &screen_view;
	int control = control_connect(watch.name, false, &watch.fault);
	if (control < 0 || start(&watch, &control) < 0)
		return say_fault(&watch.fault);
	ev_run(watch.loop, 0);
	watch.view->finish();
	fflush(stdout);
	if (watch.has_ended)
		say("the jail %s has ended", watch.name);
	return watch.has_fault ? say_fault(&watch.fault) : stand_in_end(W_EXITCODE(0, watch.signal));
}
