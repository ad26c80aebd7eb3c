/*
 * Finds the secrets in a text by the "extract" of a settings file: a JavaScript regular expression, whose first group
 * is the secret.
 *
 * libc does the matching, so the pattern is translated. Each character, class or escape is read as a set of bytes and
 * written as a bracket expression, which leaves nothing that the two dialects could read differently. What POSIX lacks
 * is refused: lazy repetition, lookaround, named groups and back references. So is a repeated group, for which libc can
 * need exponential time. Of several matches at one place libc takes the longest, and JavaScript the first.
 */
#pragma once

#include "common/bytes.h"
#include "common/fault.h"

enum {
	EXTRACTION_PATTERN_MAX = 512,
	EXTRACTION_GROUPS_MAX = 8,
	EXTRACTION_ANCHORS_MAX = 8,   /* ^, $ and \b, each of which multiplies libc's work */
	EXTRACTION_REPEATS_MAX = 512, /* the sum of the numbers in braces */
};

/* Returns 0, or a negative errno, which ends the search. */
typedef int extraction_visitor(void *owner, struct bytes secret);

/* Fails too if it finds no secret, or a match that lacks the group. */
int extraction_each(const char *pattern, const char *text, extraction_visitor *visit, void *owner, struct fault *fault);
