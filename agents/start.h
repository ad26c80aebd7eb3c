/* The steps towards a jail that are the same for every agent, in their order. */
#pragma once

#include "jaild/cli/options.h"

/* Returns a listener as address_claim() does. Without --name, it takes a free name after the working folder. */
int agent_claim_name(struct options *options, const char *work, pid_t starter, struct fault *fault);

/*
 * Once the settings files are read for the network: adds the saved rules, settles the options, and reads the rules for
 * files. It refuses a working folder that holds the home.
 */
int agent_settle(struct options *options, const char *work, struct fault *fault);

/*
 * Makes a variable a secret for those hosts. It passes over one that is a secret already, is hidden, or is too short to
 * be a key, and does nothing under the preset "none".
 */
int agent_add_secret(struct options *options, const char *name, const char *hosts, struct fault *fault);

/* Does that for each well-known variable, and makes the plan for files. */
int agent_survey(struct options *options, struct fault *fault);
