/* Reads what a stopped call would write: one path, or two for a rename or a link. */
#pragma once

#include "policy/files/write_verdict.h"
#include "seccomp/notification.h"

struct write_target {
	enum write_intent intent;
	int folder;   /* the caller's descriptor at which a relative path starts, or AT_FDCWD */
	bool follows; /* a link at the end of the path */
	char path[PATH_MAX];
};

/* What a call that removes an entry takes it to be. */
enum removal {
	REMOVAL_NONE,
	REMOVAL_OF_FILE,
	REMOVAL_OF_FOLDER,
};

struct write_call {
	struct write_target targets[2];
	size_t count; /* 0 if it writes nothing, or cannot be read: the kernel then has the right answer */
	enum removal removal;
	int open_flags;
	mode_t mode; /* of what it creates */
};

bool write_call_is_one(int syscall);

/* Another thread can change the paths afterwards, so nothing may be allowed on their word. */
void write_call_read(const struct notification *notification, struct write_call *out);
