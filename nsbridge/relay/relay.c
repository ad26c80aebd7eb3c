#include "nsbridge/relay/relay.h"

#include "common/fd.h"
#include "common/sock_diag.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/param.h>

/*
 * No event says that a socket's queue is empty, so a relay that is closing looks: less often, the longer nothing moves.
 */
static const double SHORTEST_LOOK_SECONDS = 0.01, LONGEST_LOOK_SECONDS = 1;
/*
 * A side that goes on sending to one that has reset must soon be reset too, even if it has not read all that it is
 * owed.
 */
static const double STALL_SECONDS_IF_SENDING = 0.5;

enum {
	INNER,
	OUTER
};

struct relay_side {
	struct relay *relay;
	TAILQ_ENTRY(relay_side) link;
	bool is_queued; /* among the readable */
	int fd;
	ev_io readable, writable;
	struct flow flow; /* from this side to the other */
	bool is_lent;     /* another process may have it too */
	bool ended;       /* it will send no more */
	bool failed;      /* it has reset, or can otherwise take no more */
	bool said_fin;    /* it ended in order, whatever came after */
	bool unheard;     /* some of what it sent has been thrown away */
};

struct relay {
	struct relays *relays;
	struct connection connection;
	struct permit *permit;
	struct inspection *inspection; /* or NULL */
	struct relay_side sides[2];
	ev_timer closing;
	ev_tstamp last_progress, last_look;
	int last_unsent, last_unread;
};

static struct relay_side *other(struct relay *relay, const struct relay_side *side)
{
	return &relay->sides[side == &relay->sides[INNER] ? OUTER : INNER];
}

static void relay_end(struct relay *relay, bool reset)
{
	struct ev_loop *loop = relay->relays->loop;
	ev_timer_stop(loop, &relay->closing);
	for (struct relay_side *side = relay->sides; side < relay->sides + 2; side++) {
		ev_io_stop(loop, &side->readable);
		ev_io_stop(loop, &side->writable);
		flow_clear(&side->flow);
		if (side->is_queued)
			TAILQ_REMOVE(&relay->relays->readable, side, link);
		if (side->is_lent)
			fd_disconnect(&side->fd, reset);
		else if (!reset)
			fd_reset_on_close(side->fd, false);
		fd_close(&side->fd);
	}
	permit_free(&relay->permit);
	inspection_free(&relay->inspection);
	connections_remove(relay->relays->connections, &relay->connection);
	free(relay);
}

static bool is_deserted(const struct relay *relay)
{
	return connections_is_deserted(relay->relays->connections, &relay->connection);
}

/* The side that is gone, whose last bytes the other is still owed. NULL while both are there. */
static struct relay_side *departed(struct relay *relay)
{
	if (relay->sides[INNER].failed || (is_deserted(relay) && !relay->sides[OUTER].failed))
		return &relay->sides[INNER];
	return relay->sides[OUTER].failed ? &relay->sides[OUTER] : NULL;
}

/*
 * TCP shows a slow receiver's progress only when its window reopens, which can take minutes. So a local one is asked.
 */
static void look_for_progress(struct relay *relay, const struct relay_side *survivor, int unsent)
{
	ev_tstamp now = ev_now(relay->relays->loop);
	bool is_first = !ev_is_active(&relay->closing);
	int unread = relay->last_unread;
	if (is_first) {
		relay->last_look = now;
	} else if (now - relay->last_look > 1) {
		relay->last_look = now;
		unread = sock_diag_peer_unread(relay->relays->connections->host_diag, survivor->fd);
	}
	if (is_first || unsent != relay->last_unsent || unread != relay->last_unread)
		relay->last_progress = now;
	relay->last_unsent = unsent;
	relay->last_unread = unread;
}

/* Returns whether the relay has ended. */
static bool try_to_close(struct relay *relay, struct relay_side *gone)
{
	struct relay_side *survivor = other(relay, gone);
	bool deserted = is_deserted(relay);
	int unsent = 0;
	ioctl(survivor->fd, SIOCOUTQNSD, &unsent);
	look_for_progress(relay, survivor, unsent);

	/*
	 * After a close the kernel still delivers what is queued, unless there is a reset or the survivor goes on
	 * talking.
	 */
	int unread = 0;
	ioctl(survivor->fd, SIOCINQ, &unread);
	bool delivered = gone->ended && !(unsent && (gone->failed || survivor->unheard || unread));
	double patience = survivor->unheard && !deserted ? STALL_SECONDS_IF_SENDING : STALL_SECONDS;
	double idle = ev_now(relay->relays->loop) - relay->last_progress;
	bool stalled = relay->relays->connections->abandoning || idle > patience;
	if (stalled && deserted && !delivered)
		connections_tell_of_stall(relay->relays->connections);
	if (delivered || stalled || survivor->failed || (deserted && survivor == &relay->sides[INNER])) {
		relay_end(relay, gone->failed || !delivered);
		return true;
	}
	timer_restart(relay->relays->loop, &relay->closing,
	              MIN(SHORTEST_LOOK_SECONDS + idle / 8, LONGEST_LOOK_SECONDS));
	return false;
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events);

static void relay_sync(struct relay *relay)
{
	struct relay_side *gone = departed(relay);
	if (gone && relay->inspection && relay->inspection->has_denied) {
		relay_end(relay, true);
		return;
	}
	if (relay->sides[OUTER].failed) /* from now on, what the client sends is thrown away */
		inspection_free(&relay->inspection);
	if (gone && try_to_close(relay, gone))
		return;
	if (!gone && relay->sides[INNER].ended && relay->sides[OUTER].ended) {
		relay_end(relay, false);
		return;
	}
	/* If the client has sent its last, or is not being read, its close would go unnoticed. */
	struct relay_side *inner = &relay->sides[INNER];
	bool is_paused = relay->inspection && relay->inspection->is_paused;
	connections_watch_client(relay->relays->connections, &relay->connection, inner->fd,
	                         inner->ended || inner->flow.held || is_paused);
	if (gone)
		flow_clear(&other(relay, gone)->flow);
	for (struct relay_side *side = relay->sides; side < relay->sides + 2; side++) {
		watch_if(relay->relays->loop, &side->readable,
		         !side->ended && !side->flow.held && !(side == inner && is_paused));
		watch_if(relay->relays->loop, &other(relay, side)->writable, side->flow.held);
	}
	if (inspection_reads_client(relay->inspection) && relay->inspection->is_due && ev_is_active(&inner->readable))
		on_readable(relay->relays->loop, &inner->readable, EV_READ);
}

static void note(struct relay *relay, struct relay_side *source, struct flow_step step)
{
	struct relay_side *sink = other(relay, source);
	if (step.sent)
		relay->last_progress = ev_now(relay->relays->loop);
	if (step.sink_error) {
		/*
		 * The send has used up the error, so a read will find an orderly end. Only EPIPE means that it was one.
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

static struct flow_step move(struct relay *relay, struct relay_side *source)
{
	if (source == &relay->sides[INNER] && inspection_reads_client(relay->inspection))
		return inspection_move_from_client(relay->inspection, &source->flow);
	if (source == &relay->sides[OUTER] && inspection_reads_server(relay->inspection))
		return inspection_move_from_server(relay->inspection, &source->flow);
	return flow_move(&source->flow, &relay->relays->pipes, source->fd, other(relay, source)->fd);
}

static void read_from(struct relay_side *source)
{
	struct relay *relay = source->relay;
	struct relay_side *sink = other(relay, source);
	if (!ev_is_active(&source->readable))
		return;
	if (departed(relay) != sink) {
		note(relay, source, move(relay, source));
		return;
	}
	/* Passing this on would make the kernel reset a closed socket, and drop what that has yet to send. */
	struct flow_step step = flow_discard(source->fd);
	source->unheard = source->unheard || !step.ended;
	note(relay, source, step);
}

/* libev calls the watchers of one round last first, so putting each at the head restores the kernel's order. */
static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct relay_side *side = watcher->data;
	if (!side->is_queued)
		TAILQ_INSERT_HEAD(&side->relay->relays->readable, side, link);
	side->is_queued = true;
}

static void on_round_over(struct ev_loop *loop, ev_prepare *watcher, int events)
{
	struct relays *relays = watcher->data;
	for (struct relay_side *side; (side = TAILQ_FIRST(&relays->readable));) {
		TAILQ_REMOVE(&relays->readable, side, link);
		side->is_queued = false;
		read_from(side);
	}
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct relay_side *sink = watcher->data;
	struct relay *relay = sink->relay;
	struct relay_side *source = other(relay, sink);
	note(relay, source, flow_flush(&source->flow, sink->fd));
}

static void on_closing(struct ev_loop *loop, ev_timer *timer, int events)
{
	relay_sync(timer->data);
}

static void on_changed(void *owner)
{
	relay_sync(owner);
}

static void give_up(void *owner)
{
	relay_end(owner, true);
}

void relays_init(struct relays *relays, struct ev_loop *loop, struct connections *connections)
{
	*relays = (struct relays){ loop, connections, .pipes.loop = loop };
	TAILQ_INIT(&relays->readable);
	ev_prepare_init(&relays->read_all, on_round_over);
	relays->read_all.data = relays;
	ev_prepare_start(loop, &relays->read_all);
}

void relay_use_reno(int inner)
{
	static const char algorithm[] = "reno"; /* which every kernel has */
	setsockopt(inner, SOL_TCP, TCP_CONGESTION, algorithm, sizeof(algorithm));
}

void relay_start(struct relays *relays, int *inner, int *outer, struct relay_options options)
{
	struct relay *relay = malloc(sizeof(*relay));
	struct inspection *inspection = options.inspection;
	if (!relay) {
		inspection_free(&inspection);
		fd_reset(inner);
		fd_disconnect(outer, true);
		return;
	}
	if (inspection) {
		inspection->client = *inner;
		inspection->server = *outer;
		inspection->changed = on_changed;
		inspection->cut = give_up;
		inspection->owner = relay;
	}
	relay_use_reno(*inner);
	*relay = (struct relay){ .relays = relays,
		                 .inspection = inspection,
		                 .sides = { { .fd = fd_move(inner) },
		                            { .fd = fd_move(outer), .is_lent = options.outer_is_lent } } };
	for (struct relay_side *side = relay->sides; side < relay->sides + 2; side++) {
		/* The sender has already chosen when to send. */
		fd_set_option(side->fd, SOL_TCP, TCP_NODELAY, 1);
		ev_io_init(&side->readable, on_readable, side->fd, EV_READ);
		ev_io_init(&side->writable, on_writable, side->fd, EV_WRITE);
		fd_reset_on_close(side->fd, true);
		side->relay = relay;
		side->readable.data = side->writable.data = side;
	}
	ev_init(&relay->closing, on_closing);
	relay->closing.data = relay;
	connections_add(relays->connections, &relay->connection, on_changed, relay);
	relay->connection.client_closed = on_changed;
	relay->connection.give_up = give_up;
	relay->connection.client_is_ours = options.inner_is_ours;
	relay->permit = permit_move(options.permit, give_up, relay);
	/* What the client has sent already must not be overtaken on another connection. */
	on_readable(relays->loop, &relay->sides[INNER].readable, EV_READ);
	relay_sync(relay);
}
