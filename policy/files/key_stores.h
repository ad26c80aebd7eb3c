/*
 * Hides the places where the user's tools keep keys and tokens, and jaild's own state.
 *
 * A store is hidden where its tool keeps it by default, and also where a variable has moved it: the old one may still
 * be there. ssh goes by the home of the account and most tools by HOME, so both homes count.
 *
 * Some files are settings in which a token is optional, as ~/.npmrc is. Hiding such a file would silently take away the
 * user's mirror or proxy. So the jail sees a copy without the secrets (redaction.h), where the format allows that.
 */
#pragma once

#include "policy/files/plan.h"

/* The plan is sealed, and has the given rules. It needs sealing again afterwards. */
void key_stores_hide(struct file_plan *plan, struct file_rules *rules);
