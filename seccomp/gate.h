/* The gate receives each connect() of the jail and sends it where it belongs. */
#pragma once

#include "common/channel.h"
#include "common/jailnet.h"
#include "common/slots.h"
#include "seccomp/door.h"

struct gate {
	struct ev_loop *loop;
	struct channel bridge;
	struct address_list nameservers, own_addresses;
	bool direct;

	int diag;
	uint64_t namespace_id;
	struct calls calls;
	ev_io notified;
	struct stalls stalls;
	struct slots questions; /* what the bridge has been asked and has not finally answered */
	LIST_HEAD(, question) undecided;
};

/* Call inside the jail's network namespace, with `lo` up. The gate starts zeroed. */
int gate_open(struct gate *gate, struct fault *fault);
void gate_serve(struct gate *gate, int *listener);
/* Takes no more calls. Those that it holds stay held. */
void gate_stop(struct gate *gate);

/* Has the user told why connects fail. Only the first such notice of a run is printed. */
void gate_tell(struct gate *gate, const char *text);

/* Whether a server inside the jail listens just there. Negative on failure. */
int gate_listens(struct gate *gate, const struct address *address, uint16_t port);

/* Whether a server inside the jail has that port, by the first row of the loopback table. Negative on failure. */
int gate_is_inside(struct gate *gate, const struct endpoint *to);
