#include "jaild/report/denial_lines.h"

#include "common/text.h"
#include "policy/explain.h"

#include <search.h>
#include <string.h>

enum admission {
	ADMITTED,
	REPEATED,
	CAPPED,
};

static enum admission admit(struct denial_lines *denials, pid_t pid, const char *key, double now)
{
	size_t all = 0, own = 0;
	for (const struct told_denial *told = denials->told; told < denials->told + DENIAL_LINES_MAX; told++) {
		if (!told->key || now - told->time >= DENIAL_WINDOW_SECONDS)
			continue;
		if (told->pid == pid && strcmp(told->key, key) == 0)
			return REPEATED;
		all++;
		own += told->pid == pid;
	}
	if (all == DENIAL_LINES_MAX || own == DENIAL_LINES_PER_PROCESS)
		return CAPPED;
	free(denials->told[denials->oldest].key);
	denials->told[denials->oldest] = (struct told_denial){ strdup(key), pid, now };
	denials->oldest = (denials->oldest + 1) % DENIAL_LINES_MAX;
	return ADMITTED;
}

static void count_untold(struct denial_lines *denials, pid_t pid, const char *key)
{
	denials->last_untold = pid;
	if (tfind(key, &denials->untold, text_compare))
		return;
	char *copy = denials->untold_count < DENIALS_UNTOLD_MAX ? strdup(key) : NULL;
	if (copy && tsearch(copy, &denials->untold, text_compare)) {
		denials->untold_count++;
	} else {
		free(copy);
		denials->has_overflowed = true;
	}
}

const char *denial_lines_next(struct denial_lines *denials, const struct event *event, double now,
                              char out[SAY_LINE_MAX])
{
	char subject[RULE_TEXT_MAX], advice[ADVICE_MAX];
	explain_subject(event, subject);
	/* A tool that is denied its cache tries many files in it, and one line has the cure for all. */
	const char *key = event->route == ROUTE_WRITE && event->to_allow[0] ? event->to_allow : subject;
	enum admission admission = admit(denials, event->caller.pid, key, now);
	if (admission == CAPPED)
		count_untold(denials, event->caller.pid, key);
	if (admission != ADMITTED)
		return NULL;
	return say_format(out, "denied %s%s%s; %s", subject, event->route == ROUTE_UDP ? "" : " to ",
	                  event->caller.program, explain_denial(event, denials->policy, advice));
}

const char *denial_lines_for_lookup(struct denial_lines *denials, const struct record_lookup *lookup, double now,
                                    char out[SAY_LINE_MAX])
{
	if (admit(denials, 0, lookup->name, now) != ADMITTED)
		return NULL;
	char rule[DESTINATION_TEXT_MAX], advice[ADVICE_MAX] = "a deny rule covers it";
	if (lookup->reason != REASON_RULE)
		explain_how_to_allow(rule_for_host(lookup->name, DNS_PORT, rule), denials->policy, advice);
	return say_format(out, "did not look up the %s records of %s; %s", lookup->is_srv ? "SRV" : "TXT", lookup->name,
	                  advice);
}

const char *denial_lines_for_keys(struct denial_lines *denials, const struct identity *caller, double now,
                                  char out[SAY_LINE_MAX])
{
	if (admit(denials, 0, "~/.ssh", now) != ADMITTED)
		return NULL;
	return say_format(out,
	                  "the keys in ~/.ssh are hidden from %s; to use one without showing it, ssh-add it to an "
	                  "ssh-agent outside, and start the jail with --allow \"unix:$SSH_AUTH_SOCK\"",
	                  caller->program);
}

const char *denial_lines_rest(struct denial_lines *denials, char out[SAY_LINE_MAX])
{
	size_t rest = denials->untold_count;
	if (!rest)
		return NULL;
	say_format(out, "denied %s%zu more destination%s; --log FILE records them all",
	           denials->has_overflowed ? "at least " : "", rest, rest == 1 ? "" : "s");
	tdestroy(denials->untold, free);
	denials->untold = NULL;
	denials->untold_count = 0;
	denials->has_overflowed = false;
	return out;
}

void denial_lines_free(struct denial_lines *denials)
{
	for (size_t i = 0; i < DENIAL_LINES_MAX; i++)
		free(denials->told[i].key);
	tdestroy(denials->untold, free);
}
