#include "seccomp/question.h"

#include "common/diag.h"
#include "common/fd.h"
#include "seccomp/direct.h"

#include <errno.h>
#include <netinet/tcp.h>

/* The gate keeps no copy of a pending socket, or closing it would have no effect. So it looks how the socket is doing.
 */
static const double ABANDON_CHECK_SECONDS = 0.5;

struct question {
	struct gate *gate;
	uint32_t id;
	uint64_t socket_id;
	struct endpoint to; /* port 0 for a unix socket */
	/* Until the bridge's first word the call is held, so that a denial is the result of connect() itself. */
	struct call *call;
	LIST_ENTRY(question) link;
	/* After it, if the dial takes a while. */
	struct knock knock;
	ev_timer check;
	bool is_direct;
};

static struct call *take_call(struct question *question)
{
	struct call *call = question->call;
	if (call)
		LIST_REMOVE(question, link);
	question->call = NULL;
	return call;
}

static void forget(struct question *question)
{
	ev_timer_stop(question->gate->loop, &question->check);
	door_leave(&question->knock);
	slots_remove(&question->gate->questions, question->id);
	free(question);
}

/* Gives the bridge the jail's end of the connection or, if `peer` is negative, tells it that there will be none. */
static void conclude(struct question *question, int peer)
{
	struct message message = { .type = peer < 0 ? MSG_CANCEL : MSG_STREAM, .id = question->id };
	channel_send(&question->gate->bridge, &message, &peer);
	forget(question);
}

static bool is_abandoned(const struct question *question)
{
	return diag_tcp_state(question->gate->diag, &question->knock.from, &question->to) != TCP_SYN_SENT;
}

static void on_check(struct ev_loop *loop, ev_timer *timer, int events)
{
	if (is_abandoned(timer->data))
		conclude(timer->data, -1);
}

/* Before Linux 5.19 a signal can restart a call that is being decided. It must not be dialled twice. */
static bool adopt(struct gate *gate, struct call *call, uint64_t socket_id, const struct endpoint *to)
{
	struct question *question;
	LIST_FOREACH(question, &gate->undecided, link) {
		if (to->port && question->socket_id == socket_id && endpoint_equal(&question->to, to)) {
			call_answer(question->call, -EALREADY);
			question->call = call;
			return true;
		}
	}
	return false;
}

static void ask(struct gate *gate, struct call *call, struct message *request)
{
	uint64_t socket_id = call_socket_id(call);
	if (adopt(gate, call, socket_id, &request->to))
		return;
	struct question *question = malloc(sizeof(*question));
	request->id = question ? slots_add(&gate->questions, question) : 0;
	if (!request->id) {
		free(question);
		gate_tell(gate, "too many connects are pending; new ones fail until some end");
		call_answer(call, -ENOBUFS);
		return;
	}
	*question = (struct question){ gate, request->id, socket_id, request->to, call };
	ev_init(&question->check, on_check);
	question->check.data = question;
	question->is_direct = request->value;
	LIST_INSERT_HEAD(&gate->undecided, question, link);
	request->caller = call->who;
	channel_send(&gate->bridge, request, NULL);
}

void question_ask_tcp(struct gate *gate, struct call *call, const struct endpoint *to)
{
	bool direct = gate->direct && direct_is_possible(call, to);
	ask(gate, call, &(struct message){ .type = MSG_CONNECT, .value = direct, .to = *to });
}

void question_ask_unix(struct gate *gate, struct call *call, struct message request)
{
	ask(gate, call, &request);
}

void question_on_pending(struct gate *gate, const struct message *message)
{
	struct question *question = slots_find(&gate->questions, message->id);
	struct call *call = question && question->to.port ? take_call(question) : NULL;
	if (!call)
		return;
	int result = door_knock(&gate->stalls, call, &question->to, &question->knock);
	if (result < 0)
		conclude(question, -1);
	else
		timer_restart(gate->loop, &question->check, ABANDON_CHECK_SECONDS);
	call_finish(call, result ?: -EINPROGRESS);
}

static void end_pending(struct question *question, int error)
{
	int peer = error ? -error : is_abandoned(question) ? -ECONNABORTED : door_accept(&question->knock);
	if (peer < 0) {
		calls_set_error(&question->gate->calls, question->socket_id, -peer);
		door_refuse(&question->knock);
	}
	conclude(question, peer);
}

void question_on_answer(struct gate *gate, const struct message *message, int *fd)
{
	struct question *question = slots_find(&gate->questions, message->id);
	if (!question)
		return;
	struct call *call = take_call(question);
	if (!call) {
		end_pending(question, message->value);
	} else if (message->value) {
		forget(question);
		call_answer(call, -message->value);
	} else if (!question->to.port) {
		forget(question);
		call_pass(call);
	} else if (*fd >= 0) {
		forget(question);
		direct_swap(call, fd);
	} else if (question->is_direct) { /* there was no descriptor left for it */
		forget(question);
		call_answer(call, -ENOBUFS);
	} else {
		int progress = 0;
		int peer = door_open(&gate->stalls, call, &question->to, &progress);
		conclude(question, peer);
		call_finish(call, peer < 0 ? peer : progress);
	}
}
