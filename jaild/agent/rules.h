/*
 * Takes the jail's rules from Claude Code's settings.
 *
 * A project's files were written by whoever made the project. They may name hosts and ports, and deny anything. They
 * never publish a port or choose a proxy. Unless -c names them, they reach no unix socket, and make nothing writable or
 * readable that would not be so without them.
 */
#pragma once

#include "jaild/agent/sources.h"
#include "jaild/cli/options.h"

/* Comes before options_settle(). Each rule that it leaves out gets a warning. */
int agent_rules_load(struct sources *sources, const struct agent_arguments *arguments, struct options *options,
                     struct fault *fault);
