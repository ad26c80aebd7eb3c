/* An error with its cause and its remedy, filled in where the most is known and printed once. */
#pragma once

#include "common/util.h"

enum {
	FAULT_TEXT_MAX = 1024
};

struct fault {
	char cause[FAULT_TEXT_MAX];
	char remedy[FAULT_TEXT_MAX]; /* empty if there is none */
};

/* Returns -error, or -EINVAL if `error` is 0, which also leaves the errno out of the text. `remedy` may be NULL. */
int fault_set(struct fault *fault, int error, const char *remedy, const char *format, ...) PRINTF(4);

/* Puts a place, such as a file name, before the cause. Returns -EINVAL. */
int fault_locate(struct fault *fault, const char *format, ...) PRINTF(2);

int fault_no_memory(struct fault *fault);
