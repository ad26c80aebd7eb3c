#include "nsbridge/inward.h"

#include <errno.h>

int inward_start(struct inward *inward, const struct endpoint *to, enum route route)
{
	inward->id = slots_add(&inward->hub->inward, inward);
	if (!inward->id)
		return -ENOBUFS;
	struct message request = { .type = MSG_DIAL_INSIDE, .route = route, .id = inward->id, .to = *to };
	channel_send(&inward->hub->gate, &request, NULL);
	return -EINPROGRESS;
}

void inward_stop(struct inward *inward)
{
	if (inward->id)
		slots_remove(&inward->hub->inward, inward->id);
	inward->id = 0;
}

void inward_on_answer(void *owner, const struct message *message, int *fd)
{
	struct hub *hub = owner;
	struct inward *inward = slots_find(&hub->inward, message->id);
	if (!inward)
		return;
	inward_stop(inward);
	if (*fd >= 0)
		dial_adopt(inward->dial, hub->loop, fd, inward->done, inward->owner);
	else
		inward->done(inward->owner,
		             message->value > 0 && message->value != EINPROGRESS ? -message->value : -ENOBUFS);
}
