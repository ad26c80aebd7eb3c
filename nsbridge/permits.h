/*
 * Why each open connection was allowed, so that it can be judged again when the rules change.
 *
 * A permit is made with the verdict, and passes with the far end's socket from the attempt to the relay or to a
 * connection that lies idle. Only a named jail has any: every function here takes NULL for a permit.
 */
#pragma once

#include "policy/verdict.h"

#include <sys/queue.h>

struct permit {
	LIST_ENTRY(permit) link;
	void (*revoke)(void *holder); /* ends the connection, and frees the permit */
	void *holder;

	bool is_copy;           /* for a second leg of the same connection */
	bool has_request_rules; /* when it was made. A connection without is not judged request by request */
	enum route route;
	struct identity caller;
	struct destination to; /* as it was logged */
	struct verdict_request request;
	struct address_list dialled; /* the connection is to one of these; empty behind an upstream proxy */
	const char *once;            /* the rule that the user granted for this one connection, or NULL */
	char texts[];
};

struct permits {
	LIST_HEAD(, permit) all; /* the newest first */
};

/* Copies the request's texts and `once`. NULL if memory ran out. */
struct permit *permit_new(struct permits *permits, const struct verdict_request *request, const struct verdict *verdict,
                          const char *once);

/* NULL for NULL, or if memory ran out. */
struct permit *permit_copy(struct permit *permit);

/* Takes *permit from whoever had it, and returns it. */
struct permit *permit_move(struct permit **permit, void (*revoke)(void *holder), void *holder);
/* Narrows it to the address that the socket is connected to. */
void permit_note_peer(struct permit *permit, int fd);
void permit_free(struct permit **permit);

/* Revokes each permit that the policy no longer bears out. */
void permits_review(struct permits *permits, const struct policy *policy, const struct verdict_facts *facts);
