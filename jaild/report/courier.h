/*
 * Takes one line to a stream that is another process's, and that the jail may have chosen.
 *
 * The stream's flags are shared with its owner, so it cannot be made non-blocking, and it may never take the line.
 * Each line therefore gets a thread. And since the launcher has rights that the jail lacks, it writes only to what a
 * stderr can sensibly be: not to a file under /proc, for example, where the writer's rights count.
 */
#pragma once

#include <stdbool.h>

enum {
	COURIERS_MAX = 256,           /* lines under way; further ones are lost */
	WAITING_COURIERS_MAX = 64,    /* of those, the ones for full streams, which thus cannot crowd out the rest */
	COURIER_MILLISECONDS = 5000,  /* after which a stream that takes nothing loses its line */
	SETTLE_MILLISECONDS = 1000,   /* how long a line may hold up the end of an exec or of the jail */
	LINE_WAIT_MILLISECONDS = 100, /* how long a line may hold up the call that it is about */
};

/* Returns once the line is written, or is seen to take longer. */
void courier_deliver(int *fd, const char *line);

/* Waits for the lines under way, if they are recent. Those for full streams count only if `is_final`. */
void courier_settle(bool is_final);
