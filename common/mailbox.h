/* Lets any thread have a function run by an event loop, which alone may use the channels and the watchers. */
#pragma once

#include "common/util.h"

struct mailbox {
	int sending_end;
	ev_io letters;
};

int mailbox_open(struct mailbox *mailbox, struct ev_loop *loop);

/* Waits while the mailbox is full, so it is not for the loop's own thread. Returns 0 or a negative errno. */
int mailbox_post(const struct mailbox *mailbox, void (*run)(void *argument), void *argument);

/* For the loop's thread: runs all that has been posted, without waiting for the loop to notice it. */
void mailbox_catch_up(struct mailbox *mailbox);
