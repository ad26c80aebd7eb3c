#include "gate/files/restarts.h"

#include "common/process.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
	TURNS = 1024,    /* threads whose ids differ by a multiple of this share one */
	LOOKS_MAX = 100, /* the signal may be one for another thread */
	LOOK_NANOSECONDS = 100 * 1000,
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

/* The kernel accepts an answer for a caller that is just leaving for a signal, and loses it. So that one leaves first.
 */
static void let_signal_through(const struct notification *notification)
{
	for (int looks = 0;
	     looks < LOOKS_MAX && process_pending_signals(notification->thread) && notification_is_valid(notification);
	     looks++)
		nanosleep(&(struct timespec){ 0, LOOK_NANOSECONDS }, NULL);
}

void restarts_answer_success(const struct inquiry *inquiry)
{
	bool can_be_interrupted = inquiry->guard->can_be_interrupted;
	if (can_be_interrupted)
		let_signal_through(inquiry->notification);
	if (notification_answer(inquiry->notification, 0) == 0 || !can_be_interrupted)
		return;
	struct turn *turn = turn_of(inquiry);
	free(turn->unheard);
	turn->unheard = describe(inquiry);
}
