/* What the unit tests share. Each test_MODULE.c is a program of its own, and each test runs in a fresh process. */
#pragma once

#include "policy/policy.h"

#include <check.h>
#include <stdio.h>
#include <string.h>

/* A string literal that may hold NULs. */
#define LITERAL(text)                                                                                                  \
	{                                                                                                              \
		(const uint8_t *)(text), sizeof(text) - 1                                                              \
	}
#define BYTES(text) ((struct bytes)LITERAL(text))

#define assert_holds(text, part) ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)
#define assert_bytes(slice, text) ck_assert_msg(bytes_equal(slice, BYTES(text)), "got \"%.*s\"", BYTES_ARGS(slice))

/* Each program defines this. */
void add_tests(TCase *tests);

bool bytes_equal(struct bytes a, struct bytes b);

/*
 * These fail the test on text that does not parse. Rules are separated by blanks; a destination's port defaults to 443.
 */
struct address address_of(const char *text);
struct destination destination_of(const char *text);
struct policy policy_of(const char *allow, const char *deny);

/* These return text that lasts until their next call. A set's rules are separated by blanks. */
const char *spelling_of(const struct destination *to);
const char *rules_of(const struct ruleset *set);
const char *repeated(const char *before, const char *part, size_t count, const char *after);

/* The path of a new file in memory. */
const char *file_of(const char *text);

/* Asserts that every proper start of the message asks for more, and is left as it was. */
void assert_needs_all(enum parse (*parse)(struct bytes *in, void *out), struct bytes message, void *out);

/* The same series in every run. */
unsigned random_below(unsigned limit);
