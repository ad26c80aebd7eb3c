/*
 * Escapes text that comes from the jail, names a text briefly, compares texts, and finds the word that a misspelling
 * was meant to be.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Copies `text` with each byte outside printable ASCII as \xNN, which is safe in terminals, headers and JSON strings.
 * What does not fit is cut. Returns `out`.
 */
const char *text_escape(const char *text, char *out, size_t size);

enum {
	TEXT_HASH_SIZE = sizeof("0123456789abcdef"),
};

/* A short name for a text, such as a path: FNV-1a, which is no defence against a chosen collision. Returns `out`. */
const char *text_hash(const char *text, char out[TEXT_HASH_SIZE]);

/* strcmp(), in the form that tsearch() takes. */
int text_compare(const void *a, const void *b);

bool text_starts_with(const char *text, const char *start);

/* Finds the known word that a misspelled one is nearest to. Start with only `to` set. */
struct nearest {
	const char *to, *best;
	size_t distance;
};

void nearest_consider(struct nearest *nearest, const char *word);
/* Whether the best is near enough to be what was meant. */
bool nearest_is_close(const struct nearest *nearest);
