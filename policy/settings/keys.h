/*
 * The one table of the keys that jaild knows, and the walk that reads a file by it.
 *
 * A row says where its key may stand, what shape the value has, who may set it, and what reads it. Nothing is taken
 * from a file but through a row, so a key that has none grants nothing. In the sections that are jaild's whole business
 * such a key is an error: a typo, or a restriction that jaild cannot enforce, must not widen the policy in silence.
 */
#pragma once

#include "policy/settings/reader.h"

/* Reads the reader's part of its file. */
int keys_read(struct reader *reader);

/* Whether that key of the network section holds only what --learn can write. */
bool keys_is_learnable(const char *name);
