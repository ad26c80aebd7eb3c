/* The few macros that every file uses. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

static inline void free_at(void *pointer)
{
	free(*(void **)pointer);
}

#define AUTO_FREE __attribute__((cleanup(free_at)))

static inline void watch_if(struct ev_loop *loop, ev_io *watcher, bool wanted)
{
	if (wanted)
		ev_io_start(loop, watcher);
	else
		ev_io_stop(loop, watcher);
}

/* Starts the timer afresh. It fires every `seconds` until it is stopped. */
static inline void timer_restart(struct ev_loop *loop, ev_timer *timer, double seconds)
{
	timer->repeat = seconds;
	ev_timer_again(loop, timer);
}

static inline struct ev_loop *loop_new(void)
{
	return ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV | EVFLAG_NOSIGMASK);
}
