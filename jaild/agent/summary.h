/* What `jaild agent` prints at the start: the rules in force, and where each came from. */
#pragma once

#include "jaild/agent/sources.h"
#include "jaild/cli/options.h"

void agent_summary_print(const struct sources *sources, const struct options *options);
