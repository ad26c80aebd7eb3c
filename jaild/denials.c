#include "jaild/denials.h"

#include "nsbridge/policy/explain.h"

#include <search.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *denials_line(struct denials *denials, const struct message *event, char out[SAY_LINE_MAX])
{
	char subject[RULE_TEXT_MAX], advice[ADVICE_MAX];
	explain_subject(event, subject);
	if (tfind(subject, &denials->seen, compare))
		return NULL;
	char *copy = denials->distinct < DENIALS_REMEMBERED ? strdup(subject) : NULL;
	if (!copy || !tsearch(copy, &denials->seen, compare)) {
		free(copy);
		denials->overflowed = true;
		return NULL;
	}
	if (++denials->distinct > DENIAL_LINES_MAX)
		return NULL;
	return say_format(out, "denied %s to %s; %s", subject, event->caller.program, explain_denial(event, advice));
}

const char *denials_rest(const struct denials *denials, char out[SAY_LINE_MAX])
{
	if (denials->distinct <= DENIAL_LINES_MAX)
		return NULL;
	size_t rest = denials->distinct - DENIAL_LINES_MAX;
	return say_format(out, "denied %s%zu more destination%s; --log FILE records them all",
	                  denials->overflowed ? "at least " : "", rest, rest == 1 ? "" : "s");
}
