#include "nsbridge/relay/flow.h"

#include "common/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	COPY_SIZE = 16 * 1024,
	PIPE_SIZE = 256 * 1024, /* 1 MiB is no faster, and 128 KiB is slower */
};

static const double PIPE_IDLE_SECONDS = 0.25;

static void close_pipe(struct pipe *pipe)
{
	fd_close(&pipe->ends[0]);
	fd_close(&pipe->ends[1]);
	pipe->is_open = false;
}

static void on_idle(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct pipe_pool *pool = timer->data;
	bool any_is_open = false;
	for (struct pipe *pipe = pool->pipes; pipe < pool->pipes + PIPES_MAX; pipe++) {
		if (pipe->is_open && !pipe->is_lent && !pool->was_used)
			close_pipe(pipe);
		any_is_open |= pipe->is_open;
	}
	pool->was_used = false;
	if (!any_is_open)
		ev_timer_stop(loop, timer);
}

static struct pipe *borrow_pipe(struct pipe_pool *pool)
{
	pool->was_used = true;
	if (!ev_is_active(&pool->idle)) {
		ev_init(&pool->idle, on_idle);
		pool->idle.data = pool;
		timer_restart(pool->loop, &pool->idle, PIPE_IDLE_SECONDS);
	}
	for (struct pipe *pipe = pool->pipes; pipe < pool->pipes + PIPES_MAX; pipe++) {
		if (pipe->is_lent)
			continue;
		if (!pipe->is_open) {
			if (pipe2(pipe->ends, O_NONBLOCK | O_CLOEXEC) < 0)
				return NULL;
			fcntl(pipe->ends[0], F_SETPIPE_SZ, PIPE_SIZE); /* a user over the quota keeps a smaller one */
		}
		pipe->is_open = pipe->is_lent = true;
		return pipe;
	}
	return NULL;
}

void flow_clear(struct flow *flow)
{
	if (flow->pipe) {
		flow->pipe->is_lent = false;
		if (flow->held)
			close_pipe(flow->pipe);
	}
	free(flow->buffer);
	*flow = (struct flow){ .bulk = flow->bulk };
}

static struct flow_step after_read(ssize_t got)
{
	int error = got < 0 && errno != EAGAIN ? errno : 0;
	return (struct flow_step){ .ended = got == 0 || error, .source_error = error };
}

static struct flow_step after_send(ssize_t sent)
{
	return (struct flow_step){ .sink_error = sent < 0 && errno != EAGAIN ? errno : 0,
		                   .sent = sent < 0 ? 0 : (size_t)sent };
}

struct flow_step flow_flush(struct flow *flow, int sink)
{
	struct flow_step step =
	        after_send(flow->pipe ? splice(flow->pipe->ends[0], NULL, sink, NULL, flow->held, SPLICE_F_NONBLOCK)
	                              : send(sink, flow->buffer + flow->offset, flow->held, MSG_NOSIGNAL));
	flow->offset += (uint32_t)step.sent;
	flow->held -= (uint32_t)step.sent;
	if (!flow->held || step.sink_error)
		flow_clear(flow);
	return step;
}

struct flow_step flow_read(int source, uint8_t *buffer, size_t size, size_t *length)
{
	ssize_t got = recv(source, buffer + *length, size - *length, 0);
	if (got > 0)
		*length += (size_t)got;
	return after_read(got);
}

struct flow_step flow_send(struct flow *flow, int sink, struct bytes data)
{
	struct flow_step step = after_send(send(sink, data.at, data.len, MSG_NOSIGNAL));
	size_t left = data.len - step.sent;
	if (!left || step.sink_error)
		return step;
	flow->buffer = malloc(left);
	if (!flow->buffer)
		return (struct flow_step){ .ended = true, .source_error = ENOMEM };
	memcpy(flow->buffer, data.at + step.sent, left);
	flow->held = (uint32_t)left;
	return step;
}

static struct flow_step copy(struct flow *flow, int source, int sink)
{
	uint8_t scratch[COPY_SIZE];
	size_t length = 0;
	struct flow_step step = flow_read(source, scratch, sizeof(scratch), &length);
	flow->bulk = length == sizeof(scratch);
	return length ? flow_send(flow, sink, (struct bytes){ scratch, length }) : step;
}

struct flow_step flow_move(struct flow *flow, struct pipe_pool *pool, int source, int sink)
{
	if (!flow->bulk || !(flow->pipe = borrow_pipe(pool)))
		return copy(flow, source, sink);
	ssize_t got = splice(source, NULL, flow->pipe->ends[1], NULL, PIPE_SIZE, SPLICE_F_NONBLOCK);
	if (got > 0) {
		flow->held = (uint32_t)got;
		flow->bulk = got >= COPY_SIZE;
		return flow_flush(flow, sink);
	}
	struct flow_step step = after_read(got);
	flow_clear(flow);
	/* splice() stops at urgent data as if at the end, where recv() steps over it. */
	return step.source_error ? step : copy(flow, source, sink);
}

struct flow_step flow_discard(int source)
{
	uint8_t scratch[COPY_SIZE];
	return after_read(recv(source, scratch, sizeof(scratch), 0));
}
