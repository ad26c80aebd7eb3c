/* What the user is told when an agent starts: the warnings and, unless -q is given, the rules with their sources. */
#pragma once

#include "jaild/cli/options.h"

/* Stands as the `file` of each rule that comes from an agent's row in whole/table.c. */
extern const struct settings_file agent_table_source;

/* `what_runs` opens the first sentence. Returns lines as say() would print them, for the caller to free. NULL if memory
 * ran out. */
char *agent_summary_make(const struct options *options, const char *what_runs);
