/*
 * What changes in a command's arguments and variables on their way into the jail: each secret becomes its stand-in,
 * wherever it stands, and variables point to the jail's roots. The launcher does this, so no process inside ever has a
 * secret.
 */
#pragma once

#include "gate/exec/launch.h"
#include "jaild/roots/roots.h"

/* A launch_reviser, whose owner is the roots. */
int entry_revise(void *owner, char **arguments, char **variables, struct new_variables *out, struct fault *fault);
