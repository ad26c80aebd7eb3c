/* The messages between the launcher, the gate and the bridge. All three are one executable, so there is one layout. */
#pragma once

#include "common/bytes.h"
#include "common/endpoint.h"

#include <limits.h>
#include <stddef.h>

enum message_type {
	/* Either child to the launcher. */
	MSG_FAULT, /* text: the cause; detail: the remedy */
	/* The launcher and the gate. */
	MSG_UNSHARED, /* the user namespace waits for its ids */
	MSG_MAPPED,
	MSG_STOPPED, /* value: the signal; caller.pid: the command */
	MSG_EXITED,  /* value: the wait status */
	/* The bridge and the launcher. */
	MSG_EVENT,    /* an attempt to leave the jail. text: the host or path; detail: the rule; id: 0, or see below */
	MSG_REPORTED, /* id: the denial that has been printed */
	MSG_NOTICE,   /* text: a line for the user. The gate sends its own through the bridge */
	MSG_FINISHED, /* value: whether anything was denied; id: how many events were lost */
	/* The launcher to the bridge, and on to the gate. */
	MSG_SIGNAL, /* value: the signal; caller.pid: its sender; id: 1 if the bridge received it too */
	/* The bridge to the gate. */
	MSG_NAMESERVER,  /* to */
	MSG_OWN_ADDRESS, /* to: an address of the machine's hostname */
	MSG_READY,       /* the bridge is confined. Also the command's word to the gate; value: its listener */
	MSG_PENDING,     /* id: allowed, and the dial will take a while */
	MSG_ANSWER,      /* id; value: 0 or an errno; with --direct, the host's socket */
	MSG_DIAL_INSIDE, /* id, to; route */
	MSG_KILL,
	/* The gate to the bridge. */
	MSG_CONNECT,    /* id, to, caller; value: 1 if the caller can take the host's socket */
	MSG_STREAM,     /* id; the jail's end of that connection */
	MSG_CANCEL,     /* id */
	MSG_CLIENT,     /* to, caller; a connection to the proxy or to a nameserver */
	MSG_DNS_SOCKET, /* a nameserver's UDP socket */
	MSG_UNIX,       /* id, caller; text: the path; reason: REASON_FOREIGN_PATH if it is one */
	MSG_INSIDE,     /* id; a socket that is connecting, or value: an errno, ENOENT if nothing listens */
	MSG_DRAIN,      /* the command has ended */
	MSG_TYPES,
};

enum verdict {
	VERDICT_ALLOW,
	VERDICT_DOWN,
	VERDICT_DENY,
	VERDICTS,
};

enum route {
	ROUTE_SOCKET,
	ROUTE_CONNECT,
	ROUTE_HTTP,
	ROUTE_SOCKS,
	ROUTE_UNIX,
	ROUTE_PUBLISH,
	ROUTES,
};

enum reason {
	REASON_RULE,           /* the rule decided */
	REASON_NO_RULE,        /* no rule covers it */
	REASON_LEARNED,        /* no rule covers it, and --learn lets it through */
	REASON_ADDRESS_DENIED, /* the name resolves to `to`, which the rule denies */
	REASON_ADDRESS_CLASS,  /* the name resolves to `to`, which needs a rule of its own */
	REASON_PRIVATE,        /* the name resolves to `to`, which is private, and only `*` covers it */
	REASON_FOREIGN_PATH,   /* a unix socket whose path means another file outside the caller's mount namespace */
	REASON_LIBC,           /* a unix socket that libc tries by itself: refused, but no denial */
	REASONS,
};

enum {
	PROGRAM_MAX = 16
}; /* the kernel's limit for a process's name, with its NUL */

struct identity {
	int32_t pid;
	char program[PROGRAM_MAX];
};

struct message {
	uint8_t type, verdict, route, reason;
	uint32_t id;
	int32_t value;
	struct identity caller;
	struct endpoint to;
	const char *text, *detail; /* NULL is sent as "" */
};

enum {
	WIRE_HEADER_SIZE = offsetof(struct message, to) + sizeof(struct endpoint),
	WIRE_TEXT_MAX = PATH_MAX + 16, /* each of the two, with its NUL */
	WIRE_MESSAGE_MAX = WIRE_HEADER_SIZE + 2 * WIRE_TEXT_MAX,
};

/* Returns the length. Texts that are too long are cut. */
size_t wire_encode(const struct message *message, uint8_t out[WIRE_MESSAGE_MAX]);

/* The texts point into the input. */
bool wire_decode(struct bytes in, struct message *out);
