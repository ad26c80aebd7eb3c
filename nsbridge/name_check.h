/*
 * Keeps a client from the neighbours of a host that was allowed by its name, such as other sites on the same CDN. The
 * check stands in the relay between the two.
 *
 * The connection is open by then, since a client says nothing before that. What it sends is held until the protocols
 * process has found the host that it names (protocols/names/scanner.h), and policy/name_verdict.h or the user has
 * allowed that. A denial is reported like that of an attempt, and then both sides are reset.
 *
 * Unless checking is strict, a client that shows no name passes, since it cannot pick a neighbour by one. What cannot
 * be read never passes as that: a server might find a name in it.
 */
#pragma once

#include "nsbridge/outbound/attempt.h"
#include "nsbridge/protocols_link.h"
#include "nsbridge/relay/relay.h"
#include "policy/name_verdict.h"

enum {
	SCANS_AT_ONCE = 64, /* in the channel, each with up to SCAN_HELD_MAX bytes. Further ones wait their turn */
};

struct name_check;

struct name_checks {
	enum name_checking checking;
	struct protocols_link *protocols;

	LIST_HEAD(, name_check) all;
	TAILQ_HEAD(, name_check) queue;
	struct slots unanswered;
	size_t scans; /* also those whose check has ended since */
};

void name_checks_init(struct name_checks *checks, enum name_checking checking, struct protocols_link *protocols);

/* Relays to the far end of an attempt, with its permit, and with a check if one applies. */
void name_check_start_relay(struct relays *relays, int *inner, struct attempt *attempt, bool was_lent);

void name_checks_on_scanned(struct name_checks *checks, const struct scan_result *result);

/*
 * For a plain request to the proxy, whose Host field is dropped in favour of its URL. If that names a host that the
 * rules do not allow, this returns false, and the attempt ends a second time, as denied.
 */
bool name_check_host_field(struct attempt *attempt, const struct destination *name);

/* Cuts each connection on which a host was named that the rules no longer allow. */
void name_checks_review(struct name_checks *checks);
