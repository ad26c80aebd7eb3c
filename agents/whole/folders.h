/*
 * Gives an agent that is jailed whole its own folders, as private ones (policy/files/private_folders.h).
 *
 * The agent finds the user's settings and logins there, and can change them. Its commands can too, so the changes must
 * never reach an agent that runs outside. They are kept for the working folder, beside its private caches.
 */
#pragma once

#include "agents/whole/table.h"
#include "jaild/cli/options.h"

/* Before the survey: makes a missing folder, since an overlay needs a place, and stops hiding the logins. */
int agent_folders_prepare(const struct whole_agent *agent, struct options *options, struct fault *fault);

/* After it. Each login that commands can read gets a warning. */
int agent_folders_add(const struct whole_agent *agent, struct options *options, struct fault *fault);
