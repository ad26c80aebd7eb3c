/*
 * The bridge's side of a connection to a host that has a secret or a request rule. Both of its sockets are lent to the
 * protocols process (protocols/opened/session.h), which says what the client begins with. The bridge then chooses the
 * one name that decides the rules, the secrets, the certificate and Host. Under request rules it judges each request.
 *
 * That name is the one that was dialled. But /etc/hosts can give an address several names, and a connect does not tell
 * which was meant. Among those, the client's own word counts.
 */
#pragma once

#include "nsbridge/outbound/attempt.h"

enum {
	NEIGHBOURS_MAX = 256, /* names of one address in /etc/hosts that are looked at; a block list has many more */
};

/* Starts zeroed. */
struct opened {
	LIST_ENTRY(opened) link;
	enum {
		OPENED_NOT,
		OPENED_UNSEEN,
		OPENED_READ,
		OPENED_PASSED, /* it needs no opening after all, and may be relayed */
	} state;
	const struct attempt *attempt;
	struct channel *protocols;
	uint64_t client;
	struct destination to;
	bool is_judged;
	LIST_HEAD(, refusal) refusals; /* that wait for their line */
	size_t refusal_count;
};

LIST_HEAD(opened_list, opened);

bool opened_is_needed(const struct attempt *attempt);

/* The attempt must last until opened_stop(), which is safe on one that has not started. */
void opened_start(struct opened *opened, struct opened_list *all, const struct attempt *attempt,
                  struct channel *protocols, uint64_t client);
void opened_stop(struct opened *opened);
/* Without waiting for their lines. Under --on-deny kill nothing else would. */
void opened_answer_refusals(struct opened *opened);

/* From the protocols process. The first two return false for a message that cannot be right. */
bool opened_on_greeting(struct opened *opened, const struct greeting *greeting);
bool opened_on_request(struct opened *opened, const struct request_question *question);
void opened_on_trouble(const struct opened *opened, const struct trouble_report *report);

/* Whether it may go on after a change. `taken` has the rules that were denied or forgotten, or is NULL. */
bool opened_outlasts(const struct opened *opened, const struct ruleset *taken);
