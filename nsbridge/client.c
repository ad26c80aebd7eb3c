#include "nsbridge/client.h"

#include "common/fd.h"
#include "nsbridge/flow.h"
#include "nsbridge/relay.h"

#include <errno.h>

static const double HEAD_SECONDS = 30;
/* Closing with input unread would send a reset, which can overtake the reply. So the client gets time to finish. */
static const double LINGER_SECONDS = 5;

void client_free(struct client *client, bool reset)
{
	if (client->service->release)
		client->service->release(client);
	attempt_stop(&client->attempt);
	ev_timer_stop(client->hub->loop, &client->deadline);
	(reset ? fd_reset : fd_close)(&(int){ peer_release(&client->peer) });
	job_end(client->hub, &client->job);
	free(client);
}

void client_sync(struct client *client)
{
	int result = peer_flush(&client->peer);
	if (result < 0 && result != -EAGAIN) {
		client_free(client, true);
	} else if (result == 0 && client->phase == CLIENT_TUNNEL) {
		relay_start(client->hub, &(int){ peer_release(&client->peer) }, &client->attempt.fd);
		client_free(client, false);
	} else {
		if (result == 0 && client->phase == CLIENT_CLOSING)
			shutdown(client->peer.fd, SHUT_WR);
		peer_watch(&client->peer, result == 0 && client->phase != CLIENT_WAITING, false);
	}
}

void client_note_progress(struct client *client)
{
	if (client->hub->draining)
		timer_restart(client->hub->loop, &client->deadline, STALL_SECONDS);
}

void client_enter(struct client *client, enum client_phase phase)
{
	static const double *const deadlines[] = {
		[CLIENT_READING] = &HEAD_SECONDS, [CLIENT_TUNNEL] = &HEAD_SECONDS, [CLIENT_CLOSING] = &LINGER_SECONDS
	};
	client->phase = phase;
	timer_restart(client->hub->loop, &client->deadline, deadlines[phase] ? *deadlines[phase] : 0);
	client_note_progress(client);
	if (phase == CLIENT_EXCHANGING)
		client->service->exchange(client);
	else
		client_sync(client);
}

void client_on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct client *client = watcher->data;
	if (client->phase == CLIENT_EXCHANGING)
		client->service->exchange(client);
	else if (client->peer.out || client->phase == CLIENT_WAITING)
		client_sync(client);
	else if (client->phase == CLIENT_READING)
		client->service->read(client);
	else if (flow_discard(client->peer.fd).ended)
		client_free(client, false);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct client *client = timer->data;
	bool is_midway = client->phase == CLIENT_READING && client->peer.in_length && !client->peer.in_is_whole;
	if (is_midway && client->service->turn_away) {
		client->service->turn_away(client, ETIMEDOUT);
		client_enter(client, CLIENT_CLOSING);
	} else {
		client_free(client, client->phase == CLIENT_EXCHANGING);
	}
}

/* A client that has sent more than its request is served to the end; one that only waits for an answer is gone. */
static void on_drain(void *owner)
{
	struct client *client = owner;
	bool has_sent_more = recv(client->peer.fd, &(char){ 0 }, 1, MSG_PEEK) > 0;
	if (client->hub->abandoning)
		client_free(client, true);
	else if (client->phase == CLIENT_WAITING && (!has_sent_more || client->attempt.verdict == VERDICT_DENY))
		client_free(client, false);
	else
		client_enter(client, client->phase);
}

static void on_attempted(void *owner)
{
	struct client *client = owner;
	client->service->attempted(client);
}

void client_attempt(struct client *client, enum route route, const struct destination *to)
{
	attempt_stop(&client->attempt);
	client->attempt = (struct attempt){
		.hub = client->hub,
		.route = route,
		.caller = client->caller,
		.destination = *to,
		.done = on_attempted,
		.owner = client,
	};
	attempt_start(&client->attempt);
	client_enter(client, CLIENT_WAITING);
}

void client_start(struct hub *hub, const struct service *service, const struct identity *caller, int *fd)
{
	struct client *client = *fd >= 0 ? calloc(1, service->size) : NULL;
	if (!client) {
		fd_reset(fd);
		return;
	}
	client->hub = hub;
	client->service = service;
	client->caller = *caller;
	peer_open(&client->peer, hub->loop, fd, client_on_ready, client);
	ev_init(&client->deadline, on_deadline);
	client->deadline.data = client;
	bool has_room = hub_has_room(hub);
	job_start(hub, &client->job, on_drain, client);
	if (!has_room && service->turn_away)
		service->turn_away(client, ENOBUFS);
	if (has_room || hub->job_count <= hub->job_limit + TURNED_AWAY_MAX) {
		client_enter(client, has_room ? CLIENT_READING : CLIENT_CLOSING);
	} else {
		peer_flush(&client->peer);
		client_free(client, false);
	}
}
