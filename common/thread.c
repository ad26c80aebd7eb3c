#include "common/thread.h"

#include <pthread.h>

enum {
	STACK_SIZE = 256 * 1024,
};

int thread_start(void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	int error = pthread_attr_init(&attributes);
	if (error)
		return -error;
	pthread_t thread;
	error = pthread_attr_setstacksize(&attributes, STACK_SIZE) ?: pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED)
	                ?: pthread_create(&thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return -error;
}

struct timespec thread_deadline(int milliseconds)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	long nanoseconds = now.tv_nsec + milliseconds * 1000000L;
	return (struct timespec){ now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000 };
}
