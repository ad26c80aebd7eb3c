/* What the bridge may still do once it has read its files. */
#pragma once

#include "common/fault.h"

/* Drops every capability of the calling process, makes it untraceable, and loads the allowlist. */
int bridge_filter_load(struct fault *fault);
