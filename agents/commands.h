/* The commands of this front end. Each returns the exit status. */
#pragma once

#include "jaild/cli/options.h"

int agent_main(struct options *options);
int trust_main(struct options *options);

/* What agent_main() does for any program that whole/table.c lacks. */
int claude_main(struct options *options);
