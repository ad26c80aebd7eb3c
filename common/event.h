/* An attempt to leave the jail, as the user hears of it: in a denial line, the log, or the proxy's reply. */
#pragma once

#include "common/endpoint.h"

enum outcome {
	OUTCOME_ALLOW,
	OUTCOME_DOWN,
	OUTCOME_DENY,
	OUTCOMES,
};

enum route {
	ROUTE_SOCKET,
	ROUTE_CONNECT,
	ROUTE_HTTP,
	ROUTE_SOCKS,
	ROUTE_UNIX,
	ROUTE_WRITE, /* to a file */
	ROUTE_UDP,
	ROUTES,
};

enum reason {
	REASON_RULE,           /* the rule decided */
	REASON_NO_RULE,        /* no rule covers it */
	REASON_LEARNED,        /* no rule covers it, and --learn lets it through */
	REASON_ADDRESS_DENIED, /* the name resolves to the culprit, which the rule denies */
	REASON_ADDRESS_CLASS,  /* the name resolves to the culprit, which needs a rule of its own */
	REASON_PRIVATE,        /* the name resolves to the culprit, which is private, and only `*` covers it */
	REASON_FOREIGN_PATH,   /* a unix socket whose path means another file outside the caller's mount namespace */
	REASON_LIBC,           /* a unix socket that libc tries by itself: refused, but no denial */
	REASON_HIDDEN,         /* a write to a path that the rule hides */
	REASON_PROTECTED,      /* a write to a path whose contents would later run outside the jail */
	REASON_HOLDS_DENIED,   /* a write that would move or replace a folder above the denied path that `rule` gives */
	REASON_GIT_LINK,       /* a link in a git folder, through which git would write elsewhere */
	REASON_GIT_CHANGE, /* a change to git's config or to a rebase's list, of which `rule` gives the risky part */
	/*
	 * From the name check. Unless the reason is REASON_OTHER_NAME, the subject is the server's address, if known.
	 */
	REASON_OTHER_NAME, /* no rule covers this host, which was named on a connection to another */
	REASON_NO_TLS_NAME,
	REASON_PLAIN_HTTP2,
	REASON_UNREADABLE_NAME,
	/* Where there are request rules or secrets. */
	REASON_AMBIGUOUS_REQUEST,
	REASON_NOT_HTTP,     /* so the rules cannot be applied */
	REASON_OTHER_SERVER, /* the subject was named on a connection to another host */
	REASONS,
};

/* What the user can do to the rules of a named jail, and say to its questions. */
enum change_verb {
	CHANGE_ALLOW,
	CHANGE_DENY,
	CHANGE_FORGET,
	CHANGE_VERBS,
};

enum choice {
	CHOICE_NO,
	CHOICE_ONCE,
	CHOICE_ALWAYS,
	CHOICES,
};

enum {
	PROGRAM_MAX = 16,   /* the kernel's limit for a process's name, with its NUL */
	METHOD_MAX = 24,    /* of a request, with its NUL. A longer one is cut */
	RULINGS_MAX = 1024, /* events in the answer to one inquiry about a path */
};

struct identity {
	int32_t pid;
	char program[PROGRAM_MAX];
};

/* It borrows its texts. */
struct event {
	enum outcome outcome;
	enum route route;
	enum reason reason;
	struct identity caller;
	const char *
	        subject; /* a host; with port 0, a file's or a unix socket's path, or "" for datagram sockets as such */
	uint16_t port;
	const char *rule; /* "" if none decided */
	struct address culprit;
	const char *to_allow;    /* for a write: the path that --allow-write would need, or "" if none would do */
	bool is_quiet;           /* a denial that gets no line, and does not count for --on-deny */
	char method[METHOD_MAX]; /* "" unless it is about one HTTP request, */
	const char *target;      /* which has this path and query */
};

/* An HTTP request, as policy/request.h gives it to the rules. */
struct http_request {
	uint32_t is, may_be; /* sets of words for methods */
	bool is_ambiguous;   /* servers differ on which resource the path names, or it is too long */
	const char *path;
};

/* A query for SRV or TXT records. It reaches no host, so it is no attempt, and refusing it is no denial. */
struct record_lookup {
	const char *name;
	bool is_srv;
	enum reason reason; /* REASON_RULE if a deny rule covers the name, REASON_NO_RULE, or REASON_LEARNED */
};
