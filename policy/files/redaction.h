/*
 * Takes the secrets out of a tool's settings, so that a jail can have the rest: a mirror's address, say, or npm's
 * ignore-scripts. This is no parser. It goes by lines, which suits INI, TOML, YAML and a shell's start-up files.
 *
 * A secret is the value of a key whose name holds one of some words, or the user and password of a URL. A value that
 * starts with $ only names a variable, and stays.
 */
#pragma once

#include "common/bytes.h"

/* Whether a secret may stay, because the caller will put a stand-in for it. */
typedef bool redaction_keeper(void *owner, struct bytes secret);

/*
 * `words` has blanks between. A line with a secret goes, unless the text `is_script`, whose syntax needs the line.
 * `keeps`, which may be NULL, is asked about each secret, which is given as empty unless it is alone on its line.
 * Returns a new text, or NULL if memory ran out.
 */
char *redaction_make(const char *text, const char *words, bool is_script, redaction_keeper *keeps, void *owner);
