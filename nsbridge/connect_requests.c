#include "nsbridge/connect_requests.h"

#include "common/fd.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct request {
	struct connect_requests *requests;
	struct connection connection;
	uint32_t id;
	bool hands_over;
	uint64_t inode; /* of the caller's unix socket */
	struct attempt *attempt;
	char path[];
};

static void request_free(void *owner)
{
	struct request *request = owner;
	if (!request)
		return;
	request->requests->by_slot[request->id % SLOTS_MAX] = NULL;
	attempt_free(&request->attempt);
	connections_remove(request->requests->connections, &request->connection);
	free(request);
}

static void answer(struct connect_requests *requests, uint32_t id, int error, int *fd)
{
	channel_send(requests->gate, &(struct message){ MSG_ANSWER, .answer = { id, error } }, fd);
}

/* The bridge will hold no end of this connection, so only the launcher can cut it. */
static void tell_of_unrelayed(const struct request *request)
{
	const struct attempt *attempt = request->attempt;
	struct stat handed = { .st_ino = request->inode };
	if (request->hands_over)
		syscall(SYS_fstat, attempt->fd, &handed); /* libc's own call could also take a path */
	struct unrelayed_connection connection = { attempt_event(attempt), handed.st_ino,
		                                   attempt->request.path_is_foreign, attempt->request.is_datagram,
		                                   attempt->once };
	channel_send(attempt->outbound->events->launcher, &(struct message){ MSG_UNRELAYED, .unrelayed = connection },
	             NULL);
}

static void on_dialling(void *owner)
{
	struct request *request = owner;
	channel_send(request->requests->gate, &(struct message){ MSG_DIALLING, .dialling = { request->id } }, NULL);
}

/* If the gate has had its answer, it ignores this one, and the socket that it sends is reset. */
static void on_revoked(void *owner)
{
	struct request *request = owner;
	answer(request->requests, request->id, EACCES, NULL);
	request_free(request);
}

static void tell_if_held(const struct request *request)
{
	if (request->attempt->state == ATTEMPT_JUDGING)
		channel_send(request->requests->gate, &(struct message){ MSG_HOLDING, .holding = { request->id } },
		             NULL);
}

static void on_done(void *owner)
{
	struct request *request = owner;
	struct attempt *attempt = request->attempt;
	if (attempt->outbound->permits && !attempt->error && (request->hands_over || attempt->route == ROUTE_UNIX))
		tell_of_unrelayed(request);
	answer(request->requests, request->id, attempt->error, request->hands_over ? &attempt->fd : NULL);
	if (attempt->fd < 0)
		request_free(request);
}

static struct request *request_new(struct connect_requests *requests, uint32_t id, const struct identity *caller,
                                   const char *path)
{
	enum route route = path ? ROUTE_UNIX : ROUTE_SOCKET;
	request_free(requests->by_slot[id % SLOTS_MAX]);
	bool has_room = route == ROUTE_UNIX || connections_have_room(requests->connections);
	struct request *request = has_room ? malloc(sizeof(*request) + strlen(path ?: "") + 1) : NULL;
	if (!request || !(request->attempt = malloc(sizeof(*request->attempt)))) {
		free(request);
		answer(requests, id, ENOBUFS, NULL);
		return NULL;
	}
	request->requests = requests;
	request->id = id;
	request->hands_over = false;
	request->inode = 0;
	stpcpy(request->path, path ?: "");
	attempt_prepare(request->attempt, requests->outbound, route, caller, on_done, request);
	request->attempt->dialling = on_dialling;
	request->attempt->revoked = on_revoked;
	requests->by_slot[id % SLOTS_MAX] = request;
	connections_add(requests->connections, &request->connection, request_free, request);
	return request;
}

void connect_requests_on_tcp(struct connect_requests *requests, const struct connect_request *asked)
{
	struct request *request = request_new(requests, asked->id, &asked->caller, NULL);
	if (!request)
		return;
	struct destination to = destination_of_endpoint(&asked->to);
	attempt_start(request->attempt, &to);
	tell_if_held(request);
	bool could_hand_over = request->attempt->state == ATTEMPT_OVER && requests->direct && asked->may_hand_over &&
	                       to.kind == HOST_LOCALHOST;
	request->hands_over = could_hand_over && (request->attempt->error || !opened_is_needed(request->attempt));
	/* After this the gate no longer expects the host's socket. */
	if (request->attempt->state == ATTEMPT_WORKING || could_hand_over != request->hands_over)
		on_dialling(request);
}

/*
 * The jail's own sockets need no rule and are not reported, but finding out whose a socket is takes a search. So the
 * gate asks first, and searches only if it matters: if no rule allows the socket, or if what is allowed is logged.
 */
static void answer_whoever_owns_it(struct connect_requests *requests, uint32_t id,
                                   const struct verdict_request *subject)
{
	const struct outbound *outbound = requests->outbound;
	struct verdict verdict;
	verdict_reach(outbound->policy, subject, &outbound->facts, &verdict);
	bool is_allowed = verdict.action == VERDICT_ALLOW && verdict.reason == REASON_RULE;
	if (is_allowed && !outbound->events->report_all)
		answer(requests, id, 0, NULL);
	else
		channel_send(requests->gate, &(struct message){ MSG_WHOSE_SOCKET, .whose_socket = { id, is_allowed } },
		             NULL);
}

void connect_requests_on_unix(struct connect_requests *requests, const struct unix_request *asked)
{
	struct verdict_request subject = { asked->path, asked->path_is_foreign, asked->is_datagram };
	if (!asked->is_hosts) {
		answer_whoever_owns_it(requests, asked->id, &subject);
		return;
	}
	struct request *request = request_new(requests, asked->id, &asked->caller, asked->path);
	if (!request)
		return;
	request->inode = asked->inode;
	subject.path = request->path;
	attempt_start_unix(request->attempt, &subject);
	tell_if_held(request);
}

void connect_requests_on_end(struct connect_requests *requests, uint32_t id, int *fd)
{
	struct request *request = requests->by_slot[id % SLOTS_MAX];
	if (request && request->id == id) {
		if (*fd >= 0 && request->attempt->fd >= 0)
			clients_join(requests->clients, fd, &request->attempt);
		request_free(request);
	}
	fd_reset(fd);
}
