/* A system call that the command's filter has stopped. Its thread sleeps until the call is answered. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	ANY_FD_NUMBER = -1,
	ERESTARTSYS = 512, /* the kernel's own: restart the call or fail it with EINTR, as the signal's handler asks */
};

struct notification {
	int listener;
	uint64_t id;
	pid_t thread;
	int syscall;
	uint64_t arguments[6];
	bool is_foreign; /* it is a 32-bit call, and `syscall` is a number of that ABI */
};

/* Has the kernel hand the processor straight from caller to listener and back, where it can (Linux 6.6). */
void notification_prefer_quick_wakeups(int listener);

int notification_receive(int listener, struct notification *out);

/*
 * Whether the thread still waits. It may have died and its id been reused, so whatever was read by that id counts only
 * if this holds afterwards.
 */
bool notification_is_valid(const struct notification *notification);

/* Ends the call with its result or a negative errno. Returns -ENOENT if the thread no longer waits. */
int notification_answer(const struct notification *notification, int result);

/* Lets the kernel run the call. Never use it after a check: another thread can still change what was checked. */
void notification_let_run(const struct notification *notification);

/* Gives the caller a copy of `fd` under that number, or under ANY_FD_NUMBER. Returns the number. */
int notification_give_fd(const struct notification *notification, int fd, int number, bool close_on_exec);

/* The same under any number, with which the call ends. On failure it has not been answered. */
int notification_answer_with_fd(const struct notification *notification, int fd, bool close_on_exec);
