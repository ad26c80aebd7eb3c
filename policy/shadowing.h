/*
 * Finds the allow rules that a deny rule makes useless.
 *
 * In sandbox-runtime deniedResolvedAddresses only screens what names resolve to, and an address that is itself allowed
 * stays allowed. In jaild deny always beats allow. So a file that works there would lose the address here, and its
 * writer must be told.
 */
#pragma once

#include "policy/ruleset.h"
#include "policy/warnings.h"

/* A deny rule that covers all of the allow rule, or NULL. One that covers only a part is taken to be meant so. */
const struct rule *shadowing_find(const struct rule *permit, const struct ruleset *deny);

/* Both sets are sealed. */
void shadowing_warn(const struct ruleset *allow, const struct ruleset *denied_resolved, struct warnings *warnings);
