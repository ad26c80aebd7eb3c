/* Starts a thread with a small stack. The default follows 'ulimit -s', which may be more than can be mapped. */
#pragma once

#include <time.h>

/* The thread is detached. Returns 0 or a negative errno. */
int thread_start(void *(*run)(void *argument), void *argument);

/* That long from now by CLOCK_MONOTONIC, for a wait on another thread. */
struct timespec thread_deadline(int milliseconds);
