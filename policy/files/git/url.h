/* Where a remote's URL leads. */
#pragma once

#include "policy/files/plan.h"

enum git_url {
	GIT_URL_NETWORK,
	GIT_URL_LOCAL,
	GIT_URL_OTHER, /* it names a helper, or could pass for an option */
};

enum git_url git_url_kind(const char *url);

/*
 * A push to a local repository runs its hooks. This tells whether the jail can have no say in what git finds at a local
 * URL. `top` is the real folder at which a relative one starts, or NULL if that is not known.
 */
bool git_url_is_out_of_reach(const struct file_plan *plan, const char *top, const char *url);
