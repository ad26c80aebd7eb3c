#include "nsbridge/relay.h"

#include "common/diag.h"
#include "common/fd.h"
#include "nsbridge/flow.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

/* No event says that a socket's queue is empty, so a relay that is closing looks. */
static const double CLOSING_LOOK_SECONDS = 0.01;
/* One who sends to a peer that has reset must soon be told, even if it has not read all that came before. */
static const double STALL_SECONDS_IF_SENDING = 0.5;

enum {
	INNER,
	OUTER
};

struct side {
	int fd;
	ev_io readable, writable;
	struct flow flow; /* from this side to the other */
	bool ended;       /* it will send no more */
	bool failed;      /* it has reset, or can otherwise take no more */
	bool said_fin;    /* it ended in order, whatever came after */
	bool unheard;     /* some of what it sent has been thrown away */
};

struct relay {
	struct hub *hub;
	struct job job;
	struct side sides[2];
	ev_timer closing;
	ev_tstamp last_progress, last_look;
	int last_unsent, last_unread;
};

static struct side *other(struct relay *relay, const struct side *side)
{
	return &relay->sides[side == &relay->sides[INNER] ? OUTER : INNER];
}

static void relay_end(struct relay *relay, bool reset)
{
	struct ev_loop *loop = relay->hub->loop;
	ev_timer_stop(loop, &relay->closing);
	for (struct side *side = relay->sides; side < relay->sides + 2; side++) {
		ev_io_stop(loop, &side->readable);
		ev_io_stop(loop, &side->writable);
		flow_clear(&side->flow);
		(reset ? fd_reset : fd_close)(&side->fd);
	}
	job_end(relay->hub, &relay->job);
	free(relay);
}

/* The side that is gone, whose last bytes the other is still owed. NULL while both are there. */
static struct side *departed(struct relay *relay)
{
	if (relay->sides[INNER].failed || (relay->hub->draining && !relay->sides[OUTER].failed))
		return &relay->sides[INNER];
	return relay->sides[OUTER].failed ? &relay->sides[OUTER] : NULL;
}

/* TCP shows that a slow receiver reads only when its window reopens, which can take minutes. A local one can be asked.
 */
static void look_for_progress(struct relay *relay, const struct side *survivor, int unsent)
{
	ev_tstamp now = ev_now(relay->hub->loop);
	bool is_first = !ev_is_active(&relay->closing);
	int unread = relay->last_unread;
	if (is_first) {
		relay->last_look = now;
	} else if (now - relay->last_look > 1) {
		relay->last_look = now;
		unread = diag_peer_unread(relay->hub->diag, survivor->fd);
	}
	if (is_first || unsent != relay->last_unsent || unread != relay->last_unread)
		relay->last_progress = now;
	relay->last_unsent = unsent;
	relay->last_unread = unread;
}

/* Returns whether the relay has ended. */
static bool try_to_close(struct relay *relay, struct side *gone)
{
	struct side *survivor = other(relay, gone);
	bool draining = relay->hub->draining;
	int unsent = 0;
	ioctl(survivor->fd, SIOCOUTQNSD, &unsent);
	look_for_progress(relay, survivor, unsent);

	/* The kernel delivers what is queued after a close, but not after a reset, nor if the survivor goes on talking.
	 */
	int unread = 0;
	ioctl(survivor->fd, SIOCINQ, &unread);
	bool delivered = gone->ended && !(unsent && (gone->failed || survivor->unheard || unread));
	double patience = survivor->unheard && !draining ? STALL_SECONDS_IF_SENDING : STALL_SECONDS;
	bool stalled = relay->hub->abandoning || ev_now(relay->hub->loop) - relay->last_progress > patience;
	if (stalled && draining && !delivered)
		hub_notice(relay->hub, NOTICE_UNDELIVERED,
		           "a receiver took nothing for too long, so not all that the command sent was delivered");
	if (delivered || stalled || survivor->failed || (draining && survivor == &relay->sides[INNER])) {
		relay_end(relay, gone->failed || !delivered);
		return true;
	}
	timer_restart(relay->hub->loop, &relay->closing, CLOSING_LOOK_SECONDS);
	return false;
}

static void relay_sync(struct relay *relay)
{
	struct side *gone = departed(relay);
	if (gone && try_to_close(relay, gone))
		return;
	if (!gone && relay->sides[INNER].ended && relay->sides[OUTER].ended) {
		relay_end(relay, false);
		return;
	}
	if (gone)
		flow_clear(&other(relay, gone)->flow);
	for (struct side *side = relay->sides; side < relay->sides + 2; side++) {
		watch_if(relay->hub->loop, &side->readable, !side->ended && !side->flow.held);
		watch_if(relay->hub->loop, &other(relay, side)->writable, side->flow.held);
	}
}

static void note(struct relay *relay, struct side *source, struct flow_step step)
{
	struct side *sink = other(relay, source);
	if (step.sent)
		relay->last_progress = ev_now(relay->hub->loop);
	if (step.sink_error) {
		/* The error is spent now, so reading that side will end as if in order. Only EPIPE means that it did.
		 */
		sink->failed = source->unheard = true;
		sink->said_fin = step.sink_error == EPIPE;
	}
	source->failed = source->failed || step.source_error;
	if (step.ended) {
		source->ended = true;
		bool about_to_close = sink->ended && !departed(relay);
		if (!about_to_close && (!source->failed || source->said_fin))
			shutdown(sink->fd, SHUT_WR);
	}
	relay_sync(relay);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct relay *relay = watcher->data;
	struct side *source = &relay->sides[watcher == &relay->sides[OUTER].readable], *sink = other(relay, source);
	if (departed(relay) != sink) {
		note(relay, source, flow_move(&source->flow, source->fd, sink->fd));
		return;
	}
	/* Passing this on would make the kernel reset a closed socket, and drop what that has yet to send. */
	struct flow_step step = flow_discard(source->fd);
	source->unheard = source->unheard || !step.ended;
	note(relay, source, step);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct relay *relay = watcher->data;
	struct side *sink = &relay->sides[watcher == &relay->sides[OUTER].writable], *source = other(relay, sink);
	note(relay, source, flow_flush(&source->flow, sink->fd));
}

static void on_closing(struct ev_loop *loop, ev_timer *timer, int events)
{
	relay_sync(timer->data);
}

static void on_drain(void *owner)
{
	relay_sync(owner);
}

void relay_start(struct hub *hub, int *inner, int *outer)
{
	struct relay *relay = malloc(sizeof(*relay));
	if (!relay) {
		fd_reset(inner);
		fd_reset(outer);
		return;
	}
	*relay = (struct relay){ .hub = hub, .sides = { { .fd = fd_move(inner) }, { .fd = fd_move(outer) } } };
	for (struct side *side = relay->sides; side < relay->sides + 2; side++) {
		/* The sender has already chosen when to send. */
		fd_set_option(side->fd, SOL_TCP, TCP_NODELAY, 1);
		ev_io_init(&side->readable, on_readable, side->fd, EV_READ);
		ev_io_init(&side->writable, on_writable, side->fd, EV_WRITE);
		side->readable.data = side->writable.data = relay;
	}
	ev_init(&relay->closing, on_closing);
	relay->closing.data = relay;
	job_start(hub, &relay->job, on_drain, relay);
	relay_sync(relay);
}
