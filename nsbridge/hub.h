/* What the parts of the bridge share. */
#pragma once

#include "common/channel.h"
#include "common/slots.h"
#include "nsbridge/bridge.h"

enum {
	CONNECTIONS_MAX = 65536
}; /* open at once, on all routes together */

/* After the command has ended, or one side has reset, how long a receiver may take nothing before it is given up. */
static const double STALL_SECONDS = 10;

/* A connection. When the command ends, the bridge stays until every job has delivered what the jail sent. */
struct job {
	LIST_ENTRY(job) link;
	void (*drain)(void *owner); /* the command has ended. It may end this job, but no other */
	void *owner;
};

struct hub {
	struct ev_loop *loop;
	const struct bridge_config *config;
	const struct policy *policy;
	struct channel gate, launcher;
	int diag;
	struct judge *judge;
	struct resolver *resolver;
	struct standins *standins;

	LIST_HEAD(, job) jobs;
	size_t job_count, job_limit;
	bool draining;

	struct slots unreported; /* denials that wait for their line to be printed */
	struct slots inward;     /* questions to the gate */
	bool denied, said_full;
	uint32_t events_lost;
};

/* Whether a new connection may start. If not, the user is told, once. */
bool hub_has_room(struct hub *hub);

void job_start(struct hub *hub, struct job *job, void (*drain)(void *owner), void *owner);
void job_end(struct hub *hub, struct job *job);
void hub_drain(struct hub *hub);
