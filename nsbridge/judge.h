/* The policy, applied on this machine: with its /etc/hosts and its own addresses. It sends no packet. */
#pragma once

#include "nsbridge/policy/hosts.h"
#include "nsbridge/policy/policy.h"

struct judge {
	const struct policy *policy;
	struct hosts hosts;
	int routes; /* a netlink socket */
};

int judge_open(struct judge *out, const struct policy *policy, struct fault *fault);
void judge_close(struct judge *judge);

/*
 * Clients dial the names in /etc/hosts by address, so both spellings must get one verdict: `to` may be renamed.
 * `known` has the addresses that the name is already known by, or none. It gets those that may be dialled; it stays
 * empty if they have yet to be looked up.
 */
struct ruling judge_destination(const struct judge *judge, struct destination *to, struct address_list *known,
                                bool chained);

/* Keeps the addresses that may be dialled. If `chained`, another proxy chooses among them, so all must pass. */
struct ruling judge_addresses(const struct judge *judge, const struct ruling *by_name, uint16_t port,
                              struct address_list *addresses, bool chained);
