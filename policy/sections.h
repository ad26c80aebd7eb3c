/*
 * Tells a settings file that has no network section from one whose section is misspelt or misplaced.
 *
 * Most of Claude Code's and sandbox-runtime's keys are none of jaild's business, so an unknown key outside the section
 * cannot be an error. But a section that is overlooked takes its deny rules with it. So jaild looks for the traces of
 * one: a name that is nearly a section's, or one that is nearly a key of the network section, in another place.
 */
#pragma once

#include "common/fault.h"
#include "common/text.h"

#include <jansson.h>

/* Calls nearest_consider() with each key that belongs only in the network section. */
typedef void network_key_source(struct nearest *nearest);

/* Fails on such a trace. */
int sections_find_stray(json_t *root, network_key_source *keys, struct fault *fault);

/* For a file with no network section: fails unless it is empty or has a key of Claude Code's or sandbox-runtime's. */
int sections_require_settings(json_t *root, struct fault *fault);
