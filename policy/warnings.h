/*
 * What is accepted but is probably not what its writer meant. Warnings are collected here, and the caller prints them.
 */
#pragma once

#include "common/fault.h"

enum {
	WARNINGS_MAX = 20, /* more are only counted */
};

struct warnings {
	char *texts[WARNINGS_MAX]; /* not escaped */
	size_t count, left_out;
};

void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF(2);

/* Puts a place, such as a file name, before each warning from number `first` on. */
void warnings_locate(struct warnings *warnings, size_t first, const char *place);

void warnings_free(struct warnings *warnings);
