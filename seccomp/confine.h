/* Loads the filters, whose tables are in filters/ and are compiled at build time. */
#pragma once

#include "common/fault.h"

#include <linux/filter.h>

extern const struct sock_fprog command_filter, command_filter_with_datagrams, bridge_filter;

/* Confines the calling process. Returns the descriptor on which its connects arrive, or a negative errno. */
int confine_command(bool unix_datagrams);

/* Drops every capability of the calling process, makes it untraceable, and loads the allowlist. */
int confine_bridge(struct fault *fault);

/* Whether this kernel keeps signals from ending a call once the gate has received it. */
bool confine_holds_calls(void);
