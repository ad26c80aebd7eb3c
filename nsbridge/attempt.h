/* One attempt to leave the jail. Every route ends here, in the same steps: judge, dial, report. */
#pragma once

#include "nsbridge/chain.h"
#include "nsbridge/inward.h"

struct attempt {
	/* The owner zeroes the attempt and fills these in. */
	struct hub *hub;
	enum route route;
	struct identity caller;
	struct destination destination;
	void (*done)(void *owner); /* never called from within attempt_start() */
	void *owner;

	/* The outcome. */
	enum verdict verdict;
	int error;
	int fd; /* the far end, for the owner to take */
	struct ruling ruling;
	const char *trouble;               /* why it is down, if the errno does not say */
	const struct parent_proxy *parent; /* the proxy that it goes through, or NULL */

	enum {
		ATTEMPT_IDLE,
		ATTEMPT_WORKING,
		ATTEMPT_DECIDED
	} state;
	const char *path;
	uint32_t report_id;
	ev_timer finish;
	bool may_be_inside;
	struct address_list addresses;
	struct inward inward;
	struct lookup *lookup;
	struct dial dial;
	struct chain chain;
};

void attempt_start(struct attempt *attempt);
/* A unix socket is only judged: the gate connects it. */
void attempt_start_unix(struct attempt *attempt, const char *path, bool is_foreign);
/* Ends it at any stage, and closes the far end unless that was taken. An unfinished attempt is reported as down. */
void attempt_stop(struct attempt *attempt);

void attempt_on_reported(struct hub *hub, uint32_t id);
