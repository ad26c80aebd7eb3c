/*
 * What the bridge and the protocols process say to each other. A destination is a text that the bridge checks and
 * judges itself, and it takes no descriptor. It must take that process's word for what a client says on a
 * connection that the rules have already allowed: which host it names, and what its requests are.
 */
#pragma once

#include "common/event.h"
#include "common/jail_addresses.h"

enum {
	/*
	 * How long a connection may lie unused between two requests. It is longer than the 90 and 118 seconds after
	 * which Go and curl stop using one, so they never meet its closing.
	 */
	IDLE_SECONDS = 120,
	/* After the command has ended, or one side has reset, how long a receiver may take nothing before it is given
	 * up. */
	STALL_SECONDS = 120,
};

/* A client is a connection from the jail to the HTTP proxy, the SOCKS5 proxy, or DNS over TCP. */
struct new_client {
	uint64_t id;   /* 0 if there is not even room to wait until it has read why it is turned away */
	uint16_t port; /* 0 for a connection to a host that is opened. Its far end follows, in a MSG_REACHED */
	bool has_room;
};

/* A client of a proxy wants a connection. It has at most one at a time. */
struct reach_request {
	uint64_t client;
	enum route route;
	const char *host;
	uint16_t port;
	const char *host_field; /* for ROUTE_HTTP: the host in the request's Host field, or "" */
	bool may_switch;        /* for ROUTE_HTTP: the request offers another protocol */
};

struct reach_result {
	uint64_t client;
	enum outcome outcome;
	int32_t error;
	const char *explanation; /* unless it is allowed */
	/* For ROUTE_HTTP. Behind an upstream proxy, each request's target must start with this; otherwise it is "". */
	const char *upstream_target;
	bool is_reused; /* the connection has served an earlier request of this client's */
	bool is_opened;
};

/* The client has done with a far end that was lent to it. */
struct far_end_release {
	uint64_t client;
	bool resets;
	uint32_t keep_seconds; /* for the client's next request; 0 closes it */
};

/* What the user should hear of. The bridge chooses the words. */
enum trouble {
	TROUBLE_HTTPS_WITHOUT_CONNECT,
	TROUBLE_STALLED_UPLOAD,
	TROUBLE_LATE_DIAL,
	TROUBLE_UPSTREAM_STATUS,
	/* On a connection that is opened. */
	TROUBLE_BAD_CERTIFICATE,
	TROUBLE_SERVER_TLS,
	TROUBLE_DISTRUST,
	TROUBLE_CODING,
	TROUBLE_MISPLACED_STAND_IN,
	TROUBLE_LATE_REQUEST,
	TROUBLES,
};

struct trouble_report {
	uint64_t client;
	enum trouble trouble;
	uint16_t status; /* for TROUBLE_UPSTREAM_STATUS; for TROUBLE_BAD_CERTIFICATE an X509_V_ERR */
};

enum {
	STREAMS_MAX = 128, /* requests at once on one connection of HTTP/2 */
	EXPLANATION_MAX = 1536,
};

/* What a client begins with, on a connection that is opened. */
struct greeting {
	uint64_t client;
	enum greeting_kind {
		GREETING_TLS,
		GREETING_HTTP,
		GREETING_UNDECIDED, /* it waits, after some bytes that could yet become either */
		GREETING_NONE,      /* it has ended without a byte */
		GREETING_OTHER,
	} kind;
	const char *name; /* or "" */
};

struct opening_plan {
	uint64_t client;
	bool passes; /* the bridge is to relay it untouched */
	const char *host;
	bool is_judged;
	uint64_t secrets;  /* the set to take out of responses, */
	bool gets_secrets; /* and whether it may be put into requests */
};

struct request_question {
	uint64_t client;
	int32_t stream;
	char method[METHOD_MAX];
	const char *target;
	const char *other_host; /* that it names in place of the plan's, or "" */
	struct http_request request;
};

/* The answer to that, or the denial of a greeting. */
struct request_answer {
	uint64_t client;
	int32_t stream;
	bool is_allowed;
	const char *explanation;
};

struct name_query {
	uint64_t id;
	const char *name;
	uint16_t type;
	bool spells_address; /* the name is the reverse form */
	struct address address;
};

enum {
	DNS_OWN_TTL = 10, /* seconds, for what no real nameserver has said */
};

/* Of these, a reply holds only what is of the type that was asked for. */
struct dns_answer {
	struct address_list addresses;
	const char *canonical; /* a host name that the question's is an alias of; else NULL or "" */
	const char *pointer;   /* the host name for a reverse lookup; else NULL or "" */
	uint32_t ttl;
};

/* If the message has a payload, that is a nameserver's own reply, and stands in for the rest. */
struct name_answer {
	uint64_t id;
	uint8_t code; /* an ns_rcode */
	struct dns_answer records;
};

enum {
	SCAN_HELD_MAX = 64 * 1024, /* no scan asks for more than this to be held */
	SCAN_STATE_SIZE = 128,
	SCAN_REPLY_MAX = 43, /* a ServerHello up to the end of its random bytes */
};

/* The payload is all that a client has sent and that has not passed. */
struct scan_request {
	uint32_t id;
	uint8_t state[SCAN_STATE_SIZE]; /* zeros, or what the last result had. The bridge only keeps it */
	bool cannot_wait;               /* the client has ended, or its time is up */
	uint8_t reply_length;
	uint8_t reply[SCAN_REPLY_MAX]; /* the start of the server's answer, if the last result wanted that */
};

enum scan_action {
	SCAN_PASS,         /* `length` bytes may pass */
	SCAN_NAME,         /* they may if `name` is allowed */
	SCAN_NAMELESS,     /* they are well formed and show no name, for that `reason` */
	SCAN_UNREADABLE,   /* a server might find a name where the scanner cannot; the scan is over */
	SCAN_WAIT,         /* for more from the client */
	SCAN_WAIT_BRIEFLY, /* the same, but the client may be waiting too */
	SCAN_WAIT_FOR_SERVER,
};

struct scan_result {
	uint32_t id;
	uint8_t state[SCAN_STATE_SIZE];
	enum scan_action action;
	uint64_t length; /* may reach beyond what has come so far, as a body does */
	const char *name;
	enum reason reason;
	bool is_tls, wants_reply, is_over;
};
