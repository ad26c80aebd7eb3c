/*
 * Hides the places where the user's tools keep keys and tokens, and jaild's own state.
 *
 * A store is hidden where its tool keeps it by default, and also where a variable has moved it: the old one may still
 * be there. ssh goes by the home of the account and most tools by HOME, so both homes count.
 *
 * Some files are settings in which a token is optional, as ~/.npmrc is. Hiding such a file would silently take away the
 * user's mirror or proxy. So the jail sees a copy without the secrets (redaction.h), where the format allows that. Of
 * the jail's own secrets (policy/secrets.h), any that is left in it becomes its stand-in.
 */
#pragma once

#include "policy/files/plan.h"

/* The plan is sealed, and has the given rules. It needs sealing again afterwards. */
void key_stores_hide(struct file_plan *plan, struct file_rules *rules);

/* If the file at that real path, with that text, is such settings: the words for redaction_make(). Otherwise NULL. */
const char *key_stores_find_words(struct file_rules *rules, const char *path, const char *text);
