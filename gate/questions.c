#include "gate/questions.h"

#include <errno.h>

bool question_open(struct questions *questions, struct question *question)
{
	question->id = slots_add(&questions->open, question);
	return question->id;
}

void question_close(struct questions *questions, struct question *question)
{
	slots_remove(&questions->open, question->id);
	question->id = 0;
}

int questions_refuse_more(struct questions *questions)
{
	notices_tell(questions->notices, NOTICE_TOO_MANY_PENDING,
	             "too many connects are pending; new ones fail until some end");
	return -ENOBUFS;
}

void questions_deliver(struct questions *questions, uint32_t id, const struct message *reply, int *fd)
{
	struct question *question = slots_find(&questions->open, id);
	if (question)
		question->on_reply(question->owner, reply, fd);
}
