/* One end of a socket pair between two of jaild's processes. Sending never blocks: what does not fit waits here. */
#pragma once

#include "common/fault.h"
#include "common/wire.h"

#include <sys/queue.h>

enum {
	CHANNEL_BACKLOG_MAX = 64 * 1024 * 1024
}; /* bytes. A peer that is further behind counts as lost */

/*
 * One message that a channel accepts; any other breaks it. The handler may take *fd, which is -1 if none came or this
 * process had no descriptor left for it.
 */
struct message_rule {
	enum message_type type;
	bool takes_fd;
	void (*handle)(void *owner, const struct message *message, int *fd);
};

struct channel_listener {
	const struct message_rule *rules;
	size_t count;
	void (*lost)(void *owner); /* the peer is gone, or broke the protocol */
};

struct channel {
	int fd;
	struct ev_loop *loop;
	ev_io readable, writable;
	const struct channel_listener *listener;
	void *owner;
	STAILQ_HEAD(, parcel) backlog;
	size_t backlog_bytes;
};

int channel_pair(int ends[2], struct fault *fault);

/* Before the loop runs: blocking, on a bare descriptor. */
int channel_tell(int fd, const struct message *message);
void channel_tell_fault(int fd, const struct fault *fault);
/* Drops the texts. A MSG_FAULT, like the end of the channel, becomes this call's fault. */
int channel_await(int fd, struct message *out, struct fault *fault);

void channel_start(struct channel *channel, struct ev_loop *loop, int *fd, const struct channel_listener *listener,
                   void *owner);
/* `fd` is NULL, or a descriptor to pass. A failure shows as the loss of the channel. */
void channel_send(struct channel *channel, const struct message *message, int *fd);
/* Blocks until the backlog is sent or the peer is gone. */
void channel_flush(struct channel *channel);
void channel_close(struct channel *channel);
