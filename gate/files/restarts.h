/*
 * Keeps a call from being performed twice, before Linux 5.19.
 *
 * There a signal ends a call even while the gate works on it, and the kernel or the program then makes it again. The
 * second mkdir() must not find what the first has made. So a thread's calls are served one at a time, and one that
 * repeats a call whose success went unheard gets that success. An open is undone instead: see perform_hand_over().
 */
#pragma once

#include "gate/files/guard.h"

/* Has `serve` answer the call, unless it is such a repetition. */
void restarts_serve_once(struct inquiry *inquiry, void (*serve)(struct inquiry *inquiry));

/* For `serve`: answers a call that has been performed with success. */
void restarts_answer_success(const struct inquiry *inquiry);
