#include "nsbridge/inside_dial.h"

#include <errno.h>

static bool begin(struct inside_dial *dial, struct inside_dialler *inside, dial_done *done, void *owner)
{
	*dial = (struct inside_dial){ inside, slots_add(&inside->unanswered, dial), .done = done, .owner = owner };
	return dial->id;
}

int inside_dial_start(struct inside_dial *dial, struct inside_dialler *inside, const struct endpoint *to,
                      dial_done *done, void *owner)
{
	if (!begin(dial, inside, done, owner))
		return -ENOBUFS;
	channel_send(inside->gate, &(struct message){ MSG_DIAL_INSIDE, .dial_inside = { dial->id, *to } }, NULL);
	return 0;
}

int inside_dial_start_published(struct inside_dial *dial, struct inside_dialler *inside, uint16_t port,
                                const struct address *client, dial_done *done, void *owner)
{
	if (!begin(dial, inside, done, owner))
		return -ENOBUFS;
	struct message request = { MSG_DIAL_PUBLISHED, .dial_published = { dial->id, port, *client } };
	channel_send(inside->gate, &request, NULL);
	return 0;
}

void inside_dial_stop(struct inside_dial *dial)
{
	if (dial->id)
		slots_remove(&dial->inside->unanswered, dial->id);
	dial->id = 0;
	dial_stop(&dial->dial);
}

void inside_dialler_on_answer(struct inside_dialler *inside, const struct answer *answer, int *fd)
{
	struct inside_dial *dial = slots_find(&inside->unanswered, answer->id);
	if (!dial)
		return;
	inside_dial_stop(dial);
	if (*fd >= 0)
		dial_adopt(&dial->dial, inside->dialler, fd, dial->done, dial->owner);
	else /* with no error, this process had no descriptor left for it */
		dial->done(dial->owner, answer->error ?: ENOBUFS, fd);
}
