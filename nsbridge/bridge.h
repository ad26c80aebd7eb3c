/* The bridge: the one process that can reach the host's network on the jail's behalf. */
#pragma once

#include "common/fault.h"
#include "nsbridge/policy/settings.h"

struct bridge_config {
	const struct settings *settings;
	bool hide_host_ports;
	bool kill_on_denial;
	bool report_all; /* not only denials */
	bool direct;
	int (*confine)(struct fault *fault);
};

/* The whole life of the process. It takes both descriptors, closes all others, and returns its exit status. */
int bridge_main(const struct bridge_config *config, int launcher, int gate);
