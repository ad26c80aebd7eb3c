/* What the parts of the bridge share. */
#pragma once

#include "common/channel.h"
#include "common/slots.h"
#include "nsbridge/bridge.h"
#include "nsbridge/judge.h"
#include "nsbridge/resolver.h"
#include "nsbridge/standins.h"

enum {
	CONNECTIONS_MAX = 65536, /* open at once, on all routes together */
	TURNED_AWAY_MAX = 16,    /* clients beyond the limit that are given time to read why */
};

/* What the user is told of, once a run. */
enum notice {
	NOTICE_CONNECTIONS,
	NOTICE_GATE,
	NOTICE_NAMES,
	NOTICE_PARENT,
	NOTICE_UNDELIVERED,
	NOTICES,
};

#define PARENT_WANTS_CREDENTIALS "the upstream proxy wants other credentials (407)"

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
	struct judge judge;
	struct resolver *resolver;
	struct standins standins;
	char hostname[HOST_NAME_SIZE];
	struct address_list own_addresses; /* the hostname's */

	LIST_HEAD(, job) jobs;
	size_t job_count, job_limit;
	bool draining;
	bool abandoning; /* the user will wait no longer: every job ends now, with a reset */
	ev_timer abandon;

	struct slots unreported; /* denials that wait for their line to be printed */
	struct slots inward;     /* questions to the gate */
	bool denied, noticed[NOTICES];
	uint32_t events_lost;
};

/* Programs bind to, and dial, the machine's own name. Unless a rule spells it out, it means the jail. */
bool hub_is_own_name(const struct hub *hub, const char *name);

/* Returns `text`. */
const char *hub_notice(struct hub *hub, enum notice notice, const char *text);

/* Whether a new connection may start. If not, the user is told, once. */
bool hub_has_room(struct hub *hub);

void job_start(struct hub *hub, struct job *job, void (*drain)(void *owner), void *owner);
void job_end(struct hub *hub, struct job *job);
void hub_drain(struct hub *hub);
/* Cuts the draining short. */
void hub_abandon(struct hub *hub);
