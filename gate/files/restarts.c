#include "gate/files/restarts.h"

#include <stdio.h>
#include <string.h>

enum {
	TURNS = 1024, /* threads whose ids differ by a multiple of this share one */
};

static struct turn {
	pthread_mutex_t lock; /* zeroed is unlocked */
	char *unheard;
} turns[TURNS];

static struct turn *turn_of(const struct inquiry *inquiry)
{
	return &turns[inquiry->notification->thread % TURNS];
}

static char *describe(const struct inquiry *inquiry)
{
	const struct write_target *targets = inquiry->call->targets;
	char *text;
	return asprintf(&text, "%d %d %d %s %s", inquiry->notification->thread, inquiry->notification->syscall,
	                targets[0].walk.folder, targets[0].walk.path, targets[1].walk.path) < 0
	               ? NULL
	               : text;
}

void restarts_serve_once(struct inquiry *inquiry, void (*serve)(struct inquiry *inquiry))
{
	if (!inquiry->guard->can_be_interrupted) {
		serve(inquiry);
		return;
	}
	struct turn *turn = turn_of(inquiry);
	pthread_mutex_lock(&turn->lock);
	AUTO_FREE char *call = turn->unheard ? describe(inquiry) : NULL;
	if (!call || strcmp(call, turn->unheard) != 0) {
		serve(inquiry);
	} else if (notification_answer(inquiry->notification, 0) == 0) {
		free(turn->unheard);
		turn->unheard = NULL;
	}
	pthread_mutex_unlock(&turn->lock);
}

void restarts_note_unheard(const struct inquiry *inquiry)
{
	if (!inquiry->guard->can_be_interrupted)
		return;
	struct turn *turn = turn_of(inquiry);
	free(turn->unheard);
	turn->unheard = describe(inquiry);
}
