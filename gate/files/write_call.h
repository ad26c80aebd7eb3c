/* Reads a stopped call that would write: what it does, and to which path, or to which two. */
#pragma once

#include "common/endpoint.h"
#include "gate/as_caller/path_walk.h"
#include "policy/files/write_verdict.h"

enum write_kind {
	WRITE_NOTHING, /* the call only reads, or binds to no path */
	WRITE_OPEN,
	WRITE_TRUNCATE,
	WRITE_MKDIR,
	WRITE_MKNOD,
	WRITE_SYMLINK,
	WRITE_LINK,
	WRITE_RENAME,
	WRITE_BIND,
	/* The mounts alone enforce the rules on these. */
	WRITE_REMOVE,
	WRITE_ATTRIBUTES,
};

struct write_target {
	enum write_intent intent;
	int error; /* in reading the path. The kernel tells of that only when it comes to this path */
	struct walk_request walk;
};

/* The gate's own copy of all arguments, which no thread of the caller's can change. */
struct write_call {
	enum write_kind kind;
	mode_t mode;
	uint64_t flags;  /* as openat2(), linkat(), renameat2() or unlinkat() takes them */
	uint64_t number; /* a device's, a file's new length, or a socket's descriptor */
	size_t count;
	struct write_target targets[2];
	char link_text[PATH_MAX];
	union socket_address address;
	socklen_t address_length;
};

/* What kind of call its number makes it. */
enum write_kind write_call_kind(const struct notification *notification);

/* Returns 0 or the call's error. -EPERM means that the kernel keeps the gate from the caller's memory. */
int write_call_read(const struct notification *notification, struct write_call *out);

/* The error that the kernel finds in the other arguments before it looks at a path, or 0. */
int write_call_check_arguments(const struct write_call *call);
