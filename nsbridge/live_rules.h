/*
 * The bridge's side of a named jail: it takes changes of the rules from the launcher, and lists what is open.
 *
 * The rules of a change come one by one, and count only from its MSG_COMMIT. Since the bridge has one thread, no
 * attempt sees half of a change.
 */
#pragma once

#include "nsbridge/clients.h"
#include "nsbridge/outbound/attempt.h"
#include "nsbridge/publish/publisher.h"
#include "nsbridge/udp/flows.h"
#include "policy/change.h"
#include "policy/settings.h"

enum {
	CONNECTIONS_LISTED_MAX = 1000, /* the newest; the rest are only counted */
};

struct live_rules {
	struct settings *settings;
	const struct outbound *outbound;
	struct publisher *publisher;
	struct flows *flows;
	struct channel *gate;
	struct clients *clients;

	struct policy_change change;
};

/* The launcher has checked all of these. So after a failure the two no longer agree, and the jail must end. */
int live_rules_add(struct live_rules *live, enum change_verb verb, const char *rule, struct fault *fault);
int live_rules_commit(struct live_rules *live, struct fault *fault);
int live_rules_publish(struct live_rules *live, const char *text, int *listener, struct fault *fault);

/* Sends the launcher a MSG_CONNECTION for each, up to the limit. Returns how many are open. */
uint32_t live_rules_list_connections(const struct live_rules *live, uint32_t id);
