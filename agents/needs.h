/*
 * The rules that an agent's jail lacks, and about which its user is asked: one question at a time, and one for each
 * rule.
 *
 * A connect waits for the answer, so its command just goes on. A write cannot wait: it fails, and the model is told
 * when to try again. A question outlasts whatever raised it, since the user may be away.
 *
 * A "once" holds until the agent ends, since one install makes many connections. For a protected path it holds only
 * until the model's turn ends. A "no" is not asked again, unless the model asks for that rule itself.
 *
 * For port 443 of a host, the user can also allow downloads only. That is saved: it is the yes for a package registry,
 * and as a "once" it would send the user to "always", which allows more.
 */
#pragma once

#include "agents/news.h"
#include "agents/phrasing.h"
#include "agents/user_answer.h"
#include "jaild/front_end.h"

#include <sys/queue.h>

#define APPROVAL "{\"is_approved\": true}"

enum {
	NEEDS_MAX = 64,         /* that are open; a further one is denied unasked */
	REFUSALS_MAX = 4096,    /* beyond this many, nothing more is asked */
	PATIENCE_SECONDS = 300, /* after which nothing waits for a question any more */
};

struct need {
	STAILQ_ENTRY(need) link;
	uint32_t held; /* the id of the connects that wait for it, or 0 */
	int asker;     /* a hook's socket if the question is about one call of a tool, and `cause` its text; or -1 */
	bool is_protected;
	bool is_requested; /* by the model */
	bool is_awaited;   /* the model should not go on without the answer */
	ev_tstamp since;
	char *cause;
	char rule[];
};

struct needs {
	/* The owner sets these. */
	pid_t agent;
	const char *work;
	void (*show)(void *owner, const char *question, const char *const labels[ANSWERS]); /* NULL: not offered */
	void (*hide)(void *owner);
	void *owner;
	struct attendance *attendance;
	struct news *news;

	STAILQ_HEAD(, need) open; /* the first is the one to show */
	size_t count;
	bool is_showing;
	json_t *refused, *put_off, *lifted; /* sets of rules */
};

int needs_init(struct needs *needs);

struct need_request {
	const char *rule, *cause;
	uint32_t held;
	bool is_aside;     /* nothing waits for the answer */
	bool is_requested; /* by the model, which may ask even after a "no" */
};

void needs_add(struct needs *needs, const struct need_request *request);

/* After a yes the socket gets APPROVAL, and in any case it is closed. `rule` is what an "always" allows, or "". */
void needs_add_call(struct needs *needs, const char *question, const char *rule, int *asker);

/* Those connects wait no longer. `is_answered`: someone has decided on them in `jaild watch`. */
void needs_release(struct needs *needs, uint32_t held, bool is_answered);

/* Shows the next question, unless one is showing. */
void needs_show(struct needs *needs);

/* For the question that is showing. The second is for when there is no answer, and puts off all that are open. */
void needs_answer(struct needs *needs, enum user_answer answer);
void needs_put_off(struct needs *needs);

/* How much longer the model should wait for answers; 0 if not at all. */
double needs_seconds_to_wait(const struct needs *needs);

void needs_end_command(struct needs *needs);
void needs_end_turn(struct needs *needs);
