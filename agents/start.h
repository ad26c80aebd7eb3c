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
 * Makes each well-known variable a secret, and then the plan for files. It passes over one that is a secret already, is
 * hidden, or is too short to be a key, and over all under the preset "none".
 */
int agent_survey(struct options *options, struct fault *fault);
