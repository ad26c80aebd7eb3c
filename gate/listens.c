#include "gate/listens.h"

#include "common/fd.h"

#include <errno.h>

struct held_listen {
	struct questions *questions;
	struct question question;
	struct notification call;
};

static void on_reply(void *owner, const struct message *reply, int *fd)
{
	struct held_listen *held = owner;
	notification_answer(&held->call, 0);
	question_close(held->questions, &held->question);
	free(held);
}

static void tell_bridge(const struct questions *questions, uint32_t id, uint16_t port)
{
	channel_send(questions->bridge, &(struct message){ MSG_LISTENING, .listening = { id, port } }, NULL);
}

/* Returns the id of the question, or 0 if there is no room to wait. */
static uint32_t hold(struct questions *questions, const struct notification *call)
{
	struct held_listen *held = malloc(sizeof(*held));
	if (!held)
		return 0;
	*held = (struct held_listen){ questions, { .on_reply = on_reply, .owner = held }, *call };
	if (question_open(questions, &held->question))
		return held->question.id;
	free(held);
	return 0;
}

void listens_serve(struct questions *questions, const struct notification *call, int *fd)
{
	struct endpoint at = { 0 };
	int result = listen(*fd, (int)call->arguments[1]) < 0 ? -errno : endpoint_of_socket(*fd, &at);
	fd_close(fd);
	uint32_t id = result == 0 ? hold(questions, call) : 0;
	if (result == 0)
		tell_bridge(questions, id, at.port);
	if (!id)
		notification_answer(call, result);
}

void listens_serve_unseen(struct questions *questions, const struct notification *call)
{
	notification_let_run(call);
	tell_bridge(questions, 0, 0);
}
