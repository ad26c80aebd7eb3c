/* What --help prints, on stdout. */
#pragma once

#include "jaild/cli/commands.h"

/* Every command, and the options of `run`. */
void usage_print_overview(void);

/* One command, with the very options that it takes. */
void usage_print(const struct command_entry *command);
