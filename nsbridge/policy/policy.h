/* The allow and deny rules, and the verdicts that follow from them. No rule means no network; deny beats allow. */
#pragma once

#include "common/wire.h"
#include "nsbridge/policy/ruleset.h"

struct policy {
	struct ruleset allow, deny;
	bool learning; /* let through whatever no deny rule or refused class of address stops */
};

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

/* `is_own`: the destination is one of the host's own addresses. */
struct ruling policy_judge(const struct policy *policy, const struct destination *destination, bool is_own);

/* The verdict on one address of a name that `by_name` allowed. */
struct ruling policy_judge_resolved(const struct policy *policy, const struct ruling *by_name,
                                    const struct endpoint *to, bool is_own);

/* `path` has its links resolved. */
struct ruling policy_judge_path(const struct policy *policy, const char *path);
/* The verdict on a socket whose path is not known, or on datagram sockets, which can send to any. */
struct ruling policy_judge_any_path(const struct policy *policy);

/* Whether the name is allowed on any port: only then may a resolver hear of it. */
bool policy_may_resolve(const struct policy *policy, const char *name);

/* Whether anything but localhost and unix sockets could be allowed. */
bool policy_reaches_out(const struct policy *policy);

/* Resolves the links in as much of an absolute path as exists. A folder's ends in a slash. */
void policy_real_path(const char *path, char out[PATH_MAX]);
