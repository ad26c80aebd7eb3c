#include "protocols/client.h"

#include "common/fd.h"

#include <errno.h>

static const double HEAD_SECONDS = 30;
/* Closing with input unread would send a reset, which can overtake the reply. So the client gets time to finish. */
static const double LINGER_SECONDS = 5;
/* After the command has ended, how long a request with no body may take to reach its origin. */
static const double LAST_DIAL_SECONDS = 5;
/*
 * A socket is called writable only when a third of its buffer is free, which a slow receiver takes minutes to bring
 * about. So once its client is gone, an upload that is stuck is tried again this often.
 */
static const double RETRY_SECONDS = 1;

enum {
	DISCARD_SIZE = 16 * 1024,
	CATCH_UP_READS_MAX = 32, /* from one client: twice what the largest head takes */
};

static struct ev_loop *loop_of(const struct client *client)
{
	return client->clients->loop->ev;
}

/* The socket is closed here first, so that the bridge's close is the last. */
static void end(struct client *client, bool reset, enum message_type last_word)
{
	struct clients *clients = client->clients;
	if (client->service->release)
		client->service->release(client);
	departure_stop(&client->departure);
	ev_timer_stop(loop_of(client), &client->deadline);
	buffered_close(&client->socket, reset);
	channel_send(clients->bridge, &(struct message){ last_word, .of_client = { client->entry.id } }, NULL);
	id_table_remove(&clients->by_id, &client->entry);
	LIST_REMOVE(client, link);
	free(client);
}

void client_free(struct client *client, bool reset)
{
	end(client, reset, MSG_CLIENT_DONE);
}

void client_sync(struct client *client)
{
	int result = buffered_flush(&client->socket);
	if (result < 0 && result != -EAGAIN) {
		client_free(client, true);
	} else if (result == 0 && client->phase == CLIENT_TUNNEL) {
		end(client, true, MSG_TUNNEL); /* it resets only if the bridge cannot relay it */
	} else {
		if (result == 0 && client->phase == CLIENT_CLOSING)
			shutdown(client->socket.fd, SHUT_WR);
		buffered_watch(&client->socket, result == 0 && client->phase != CLIENT_WAITING, false);
	}
}

void client_report(const struct client *client, enum trouble trouble, unsigned status)
{
	struct message report = { MSG_TROUBLE, .trouble = { client->entry.id, trouble, (uint16_t)status } };
	channel_send(client->clients->bridge, &report, NULL);
}

void client_release_far_end(const struct client *client, struct buffered_socket *far_end, bool resets,
                            uint32_t keep_seconds)
{
	if (!far_end->loop)
		return;
	buffered_close(far_end, resets);
	struct message release = { MSG_RELEASE, .release = { client->entry.id, resets, keep_seconds } };
	channel_send(client->clients->bridge, &release, NULL);
}

bool client_is_deserted(const struct client *client)
{
	return client->clients->is_draining || client->has_closed;
}

void client_note_progress(struct client *client)
{
	if (!client_is_deserted(client))
		return;
	client->last_progress = ev_now(loop_of(client));
	timer_restart(loop_of(client), &client->deadline,
	              client->phase == CLIENT_FORWARDING ? RETRY_SECONDS : STALL_SECONDS);
}

void client_enter(struct client *client, enum client_phase phase)
{
	const double deadlines[] = { [CLIENT_IDLE] = IDLE_SECONDS,
		                     [CLIENT_READING] = HEAD_SECONDS,
		                     [CLIENT_TUNNEL] = HEAD_SECONDS,
		                     [CLIENT_CLOSING] = LINGER_SECONDS };
	client->phase = phase;
	timer_restart(loop_of(client), &client->deadline, deadlines[phase]);
	client_note_progress(client);
	if (phase == CLIENT_FORWARDING)
		client->service->forward(client);
	else
		client_sync(client);
}

/* Reads once, and throws it away. Returns whether the client will send no more. */
static bool discard_input(const struct client *client)
{
	uint8_t scratch[DISCARD_SIZE];
	ssize_t got = recv(client->socket.fd, scratch, sizeof(scratch), 0);
	return got == 0 || (got < 0 && errno != EAGAIN);
}

void client_on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct client *client = watcher->data;
	if (client->phase == CLIENT_IDLE) {
		client->phase = CLIENT_READING;
		timer_restart(loop, &client->deadline, HEAD_SECONDS);
	}
	if (client->phase == CLIENT_FORWARDING)
		client->service->forward(client);
	else if (client->socket.out || client->phase == CLIENT_WAITING)
		client_sync(client);
	else if (client->phase == CLIENT_READING)
		client->service->read(client);
	else if (discard_input(client))
		client_free(client, false);
}

static void retry_or_give_up(struct client *client)
{
	if (ev_now(loop_of(client)) - client->last_progress < STALL_SECONDS) {
		client->service->forward(client);
		return;
	}
	client_report(client, TROUBLE_STALLED_UPLOAD, 0);
	client_free(client, true);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct client *client = timer->data;
	if (client->phase == CLIENT_FORWARDING) { /* only once it is deserted */
		retry_or_give_up(client);
		return;
	}
	bool is_midway = client->phase == CLIENT_READING && client->socket.in_length && !client->socket.in_is_whole;
	if (client->phase == CLIENT_WAITING) /* only once the command has ended */
		client_report(client, TROUBLE_LATE_DIAL, 0);
	if (is_midway && client->service->turn_away) {
		client->service->turn_away(client, ETIMEDOUT);
		client_enter(client, CLIENT_CLOSING);
	} else {
		client_free(client, false);
	}
}

/*
 * The command has ended. A client that has sent data is served until that is delivered; one that only waits is dropped.
 * A request with no body counts as data if its sender did not wait, but it holds up the exit only briefly.
 */
static void drain(struct client *client)
{
	bool has_sent_more = recv(client->socket.fd, &(char){ 0 }, 1, MSG_PEEK) > 0;
	if (departure_has_happened(&client->departure))
		client_free(client, true);
	else if (client->phase != CLIENT_WAITING || has_sent_more)
		client_enter(client, client->phase);
	else if (client->departure.state == DEPARTURE_WANTS_DELIVERY)
		timer_restart(loop_of(client), &client->deadline, LAST_DIAL_SECONDS);
	else
		client_free(client, false);
}

static bool has_request_to_read(const struct client *client)
{
	return client && (client->phase == CLIENT_IDLE || client->phase == CLIENT_READING) && !client->socket.out &&
	       recv(client->socket.fd, &(char){ 0 }, 1, MSG_PEEK) > 0;
}

void clients_catch_up(struct clients *clients)
{
	for (struct client *client = LIST_FIRST(&clients->all), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		uint64_t id = client->entry.id; /* a read may end the client */
		for (int reads = 0;
		     reads < CATCH_UP_READS_MAX && has_request_to_read(id_table_find(&clients->by_id, id)); reads++)
			client_on_ready(loop_of(client), &client->socket.readable, EV_READ);
	}
}

void clients_drain(struct clients *clients)
{
	clients->is_draining = true;
	for (struct client *client = LIST_FIRST(&clients->all), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		drain(client);
	}
}

/* During a dial, the departure decides whether the request is still to be delivered. */
void clients_on_closed(struct clients *clients, uint64_t id)
{
	struct client *client = id_table_find(&clients->by_id, id);
	if (!client)
		return;
	client->has_closed = true;
	if (departure_has_happened(&client->departure))
		client_free(client, true);
	else if (client->phase == CLIENT_FORWARDING)
		client_enter(client, CLIENT_FORWARDING);
}

void clients_on_cut(struct clients *clients, uint64_t id)
{
	struct client *client = id_table_find(&clients->by_id, id);
	if (client)
		client_free(client, true);
}

void clients_on_reached(struct clients *clients, const struct reach_result *result, int *far_end)
{
	struct client *client = id_table_find(&clients->by_id, result->client);
	if (!client)
		return;
	bool has_left = departure_has_happened(&client->departure);
	departure_stop(&client->departure);
	if (has_left)
		client_free(client, true);
	else
		client->service->reached(client, result, far_end);
}

static void on_departed(void *owner)
{
	client_free(owner, true);
}

void client_reach(struct client *client, const struct destination *to, struct reach_request request)
{
	char room[ADDRESS_TEXT_MAX];
	request.client = client->entry.id;
	request.host = destination_host_text(to, room);
	request.port = to->port;
	channel_send(client->clients->bridge, &(struct message){ MSG_REACH, .reach = request }, NULL);
	client->departure = (struct departure){ .socket = &client->socket,
		                                .jail_diag = client->clients->jail_diag,
		                                .first_reply_byte = client->service->first_reply_byte,
		                                .holds_request = request.route == ROUTE_HTTP,
		                                .departed = on_departed,
		                                .owner = client };
	departure_start(&client->departure);
	client_enter(client, CLIENT_WAITING);
}

void client_start(struct clients *clients, const struct service *service, void *context, const struct new_client *told,
                  int *fd)
{
	struct client *client = *fd >= 0 ? calloc(1, service->size) : NULL;
	if (!client || (told->id && !id_table_add(&clients->by_id, &client->entry, told->id, client))) {
		free(client);
		fd_reset(fd);
		channel_send(clients->bridge, &(struct message){ MSG_CLIENT_DONE, .of_client = { told->id } }, NULL);
		return;
	}
	client->clients = clients;
	client->context = context;
	client->service = service;
	LIST_INSERT_HEAD(&clients->all, client, link);
	buffered_open(&client->socket, clients->loop, fd, client_on_ready, client);
	ev_init(&client->deadline, on_deadline);
	client->deadline.data = client;
	if (!told->has_room && service->turn_away)
		service->turn_away(client, ENOBUFS);
	if (told->id) {
		client_enter(client, told->has_room ? CLIENT_READING : CLIENT_CLOSING);
	} else {
		buffered_flush(&client->socket);
		client_free(client, false);
	}
}
