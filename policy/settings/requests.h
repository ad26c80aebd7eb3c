/*
 * The readers of other sandboxes' lists of requests, which become request rules with the meaning that they have there.
 *
 * sandbox-runtime has a list for each access, of "HOST/PATH" or of objects with that under "path". In Claude Code an
 * object has "domain", "path" and "access". In both, an entry with no port is for every port, and one grant that covers
 * only some requests closes its host to all that no grant covers. Nobody is asked, so to ask is to deny.
 *
 * What jaild cannot judge, such as a condition or an exception, widens a denial and empties a grant.
 */
#pragma once

#include "policy/settings/reader.h"

value_reader read_request_grant, read_grant_of_reads, read_request_denial, read_denial_of_writes;

/*
 * A grant of a whole host is a plain rule, so that its TLS stays closed. Call this at the end of the file: where
 * another grant has narrowed such a host, it then gets a rule for all its requests.
 */
int requests_end(struct reader *reader);
