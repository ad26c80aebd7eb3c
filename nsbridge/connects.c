#include "nsbridge/connects.h"

#include "common/fd.h"
#include "nsbridge/attempt.h"
#include "nsbridge/relay.h"

#include <errno.h>

struct request {
	struct job job;
	uint32_t id;
	bool is_direct;
	struct attempt attempt;
};

/* By the gate's own slot, which it gives to one request at a time. */
static struct request *requests[SLOTS_MAX];

static void request_free(void *owner)
{
	struct request *request = owner;
	if (!request)
		return;
	requests[request->id % SLOTS_MAX] = NULL;
	attempt_stop(&request->attempt);
	job_end(request->attempt.hub, &request->job);
	free(request);
}

static void answer(struct hub *hub, uint32_t id, int error, int *fd)
{
	channel_send(&hub->gate, &(struct message){ .type = MSG_ANSWER, .id = id, .value = error }, fd);
}

static void on_done(void *owner)
{
	struct request *request = owner;
	struct attempt *attempt = &request->attempt;
	answer(attempt->hub, request->id, attempt->error, request->is_direct ? &attempt->fd : NULL);
	if (attempt->fd < 0)
		request_free(request);
}

static struct request *request_new(struct hub *hub, const struct message *message, enum route route)
{
	request_free(requests[message->id % SLOTS_MAX]);
	struct request *request = route == ROUTE_UNIX || hub_has_room(hub) ? malloc(sizeof(*request)) : NULL;
	if (!request) {
		answer(hub, message->id, ENOBUFS, NULL);
		return NULL;
	}
	*request = (struct request){
		.id = message->id,
		.attempt = { .hub = hub, .route = route, .caller = message->caller, .done = on_done, .owner = request },
	};
	requests[request->id % SLOTS_MAX] = request;
	job_start(hub, &request->job, request_free, request);
	return request;
}

void connects_on_connect(void *owner, const struct message *message, int *fd)
{
	struct hub *hub = owner;
	struct request *request = request_new(hub, message, ROUTE_SOCKET);
	if (!request)
		return;
	request->attempt.destination = destination_of_endpoint(&message->to);
	attempt_start(&request->attempt);
	if (request->attempt.state == ATTEMPT_WORKING)
		channel_send(&hub->gate, &(struct message){ .type = MSG_PENDING, .id = request->id }, NULL);
	else
		request->is_direct =
		        hub->config->direct && message->value && address_is_localhost(&message->to.address);
}

void connects_on_unix(void *owner, const struct message *message, int *fd)
{
	struct request *request = request_new(owner, message, ROUTE_UNIX);
	if (request)
		attempt_start_unix(&request->attempt, message->text, message->reason == REASON_FOREIGN_PATH);
}

void connects_on_stream(void *owner, const struct message *message, int *fd)
{
	struct request *request = requests[message->id % SLOTS_MAX];
	if (request && request->id == message->id) {
		if (*fd >= 0 && request->attempt.fd >= 0)
			relay_start(owner, fd, &request->attempt.fd);
		request_free(request);
	}
	fd_reset(fd);
}
