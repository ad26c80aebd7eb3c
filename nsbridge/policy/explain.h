/* A verdict in words. The denial line, the proxy's reply and `jaild check` all say the same. Nothing here is escaped.
 */
#pragma once

#include "nsbridge/policy/policy.h"

enum {
	ADVICE_MAX = 2 * RULE_TEXT_MAX
};

/* A MSG_EVENT about `subject`, which is a host, or a path if the port is 0. It borrows its texts. */
struct message explain_event(const struct ruling *ruling, const char *subject, uint16_t port);

/* The destination as a rule would spell it. */
const char *explain_subject(const struct message *event, char out[RULE_TEXT_MAX]);

/* Why it was denied and, only if there is one that helps, the flag that allows it. */
const char *explain_denial(const struct message *event, char out[ADVICE_MAX]);
