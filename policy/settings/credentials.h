/*
 * The entries of the credentials whose mode is "mask": their values become secrets (policy/secrets.h).
 *
 * To mask is a grant, since commands can then use the value, and read the rest of a file. So it needs trust, and
 * whatever cannot be masked is denied. That is also what becomes of an entry that is added while the jail runs.
 */
#pragma once

#include "policy/settings/reader.h"

enum {
	MASKED_FILE_MAX = 1024 * 1024,
};

/* Both return 1 if it is masked, and 0 if the caller is to deny it. */
int credentials_mask_variable(const struct reader *reader, json_t *entry, const char *name);
int credentials_mask_file(const struct reader *reader, json_t *entry, struct file_spelling spelling);
