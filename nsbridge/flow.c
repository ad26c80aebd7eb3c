#include "nsbridge/flow.h"

#include "common/fd.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Small messages are quicker copied, and large ones spliced. The pipes are shared, so a connection costs two
 * descriptors. */
enum {
	COPY_SIZE = 16 * 1024,
	PIPE_SIZE = 1024 * 1024,
	PIPES_MAX = 8,
};

struct pipe {
	int ends[2];
	bool is_open, is_lent;
};

static struct pipe pipes[PIPES_MAX];
static uint8_t scratch[COPY_SIZE];

static struct pipe *borrow_pipe(void)
{
	for (struct pipe *pipe = pipes; pipe < pipes + PIPES_MAX; pipe++) {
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
		if (flow->held) {
			fd_close(&flow->pipe->ends[0]);
			fd_close(&flow->pipe->ends[1]);
			flow->pipe->is_open = false;
		}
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

static struct flow_step copy(struct flow *flow, int source, int sink)
{
	ssize_t got = recv(source, scratch, sizeof(scratch), 0);
	flow->bulk = got == sizeof(scratch);
	if (got <= 0)
		return after_read(got);
	struct flow_step step = after_send(send(sink, scratch, (size_t)got, MSG_NOSIGNAL));
	size_t left = (size_t)got - step.sent;
	if (!left || step.sink_error)
		return step;
	flow->buffer = malloc(left);
	if (!flow->buffer)
		return (struct flow_step){ .ended = true, .source_error = ENOMEM };
	memcpy(flow->buffer, scratch + step.sent, left);
	flow->held = (uint32_t)left;
	return step;
}

struct flow_step flow_move(struct flow *flow, int source, int sink)
{
	if (!flow->bulk || !(flow->pipe = borrow_pipe()))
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
	return after_read(recv(source, scratch, sizeof(scratch), 0));
}
