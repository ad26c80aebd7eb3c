/*
 * The verdict on the host that a client names on a connection that is already allowed.
 *
 * The name is judged by the rules alone, on the connection's port: it is not looked up, since it is not dialled. A
 * client whose name cannot be read could be asking for any host at the server's address, so it is judged as that
 * address. Under strict checking, so is one that shows no name.
 */
#pragma once

#include "policy/verdict.h"

/* One byte, so that a switch can set it. */
enum __attribute__((packed)) name_checking {
	NAME_CHECKING_WEB,    /* on ports 80 and 443, where a client may also show no name */
	NAME_CHECKING_STRICT, /* on every port */
	NAME_CHECKING_OFF,
};

bool name_checking_covers(enum name_checking checking, uint16_t port);

struct name_claim {
	struct destination to; /* the name; else the address; or else, if that is not known, what was dialled */
	enum reason reason;    /* REASON_OTHER_NAME, or why there is no name */
};

struct name_claim name_claim_of(const struct destination *dialled, const struct destination *name);
/* `peer` is all zeros if it is not known. */
struct name_claim name_claim_of_none(const struct destination *dialled, const struct address *peer, enum reason reason);

/* Whether a rule for `to` would allow it. */
bool name_claim_can_be_allowed(const struct name_claim *claim);

/* The action is VERDICT_ALLOW or VERDICT_DENY. A denial that no rule made has the claim's reason. */
void name_verdict_reach(const struct policy *policy, const struct resolver_config *search_list,
                        const struct destination *dialled, const struct name_claim *claim, struct verdict *out);
