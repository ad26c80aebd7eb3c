/* The allow and deny rules, and the verdicts that follow from them. No rule means no network; deny beats allow. */
#pragma once

#include "common/event.h"
#include "common/port_list.h"
#include "policy/ruleset.h"

struct policy {
	struct ruleset allow, deny;
	struct ruleset quiet;  /* those of the deny rules whose denials get no line */
	const char *jail_name; /* NULL unless the jail has one, and so can be given other rules while it runs */
	bool learning;         /* let through whatever no deny rule or refused class of address stops */
	bool denials_kill;     /* so a denial's advice cannot be to change this jail */
	bool had_datagrams;    /* when the jail started, which fixed whether unix datagram sockets can be made */
	bool is_managed;       /* allowManagedDomainsOnly is set, so --allow cannot add a host */
};

/* What the rules say. It points into them, so it is only a step towards a verdict: see verdict.h. */
struct ruling {
	bool allowed;
	enum reason reason;
	const struct rule *rule; /* NULL if none decided */
	struct address culprit;  /* the resolved address that a denial is about */
};

/* Parses a rule into policy->allow or policy->deny. Links in a socket's path are followed now, and never again. */
int policy_add(struct ruleset *set, struct bytes text, struct fault *fault);
/* Call after the last addition and before the first verdict. */
void policy_seal(struct policy *policy);
void policy_free(struct policy *policy);

/*
 * The policy as it holds for UDP: only a rule for UDP allows, and a deny rule of either kind denies. It borrows the
 * rules, so it is not freed, and does not outlast a change.
 */
struct policy policy_for_udp(const struct policy *policy);
/* Whether any allow rule is for UDP; and their ports. The latter returns false if those are too many. */
bool policy_has_udp(const struct policy *policy);
bool policy_add_udp_ports(const struct ruleset *allow, struct port_list *ports);

bool policy_has_request_rules(const struct policy *policy);

/* `is_own`: the destination is one of the host's own addresses. */
struct ruling policy_judge(const struct policy *policy, const struct destination *destination, bool is_own);

/* The verdict on one address of a name that `by_name` allowed. */
struct ruling policy_judge_resolved(const struct policy *policy, const struct ruling *by_name,
                                    const struct endpoint *to, bool is_own);

/* `path` has its links resolved. */
struct ruling policy_judge_path(const struct policy *policy, const char *path);
/* The verdict on a socket whose path is not known. */
struct ruling policy_judge_any_path(const struct policy *policy);
/* The verdict on unix datagram sockets, which can send to any path. */
struct ruling policy_judge_datagrams(const struct policy *policy);

/* Whether the name is allowed on any port, for TCP or UDP: only then may a resolver hear of it. */
bool policy_may_resolve(const struct policy *policy, const char *name);

/* Whether deny rules cover the name on every port. */
bool policy_denies_name(const struct policy *policy, const char *name);

/* The same for the quiet ones alone. */
bool policy_denies_name_quietly(const struct policy *policy, const char *name);

/* Whether a quiet rule covers every datagram socket. One for a single path rules them out too, but unexpectedly. */
bool policy_denies_datagrams_quietly(const struct policy *policy);

/* Whether the ruling is a denial by a quiet rule. */
bool policy_is_quiet(const struct policy *policy, const struct ruling *ruling);

/* Whether anything but localhost and unix sockets could be allowed. */
bool policy_reaches_out(const struct policy *policy);

/* Resolves the links in as much of an absolute path as exists. A folder's ends in a slash. */
void policy_real_path(const char *path, char out[PATH_MAX]);
