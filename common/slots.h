/*
 * A table that gives each item a number to be known by in messages. A number is its place in the table plus a count of
 * uses, so a late reply does not find the item that has taken the place since.
 */
#pragma once

#include <stdint.h>

enum {
	SLOTS_MAX = 4096, /* the requests that one process may have open with another, pending dials among them */
};

struct slots {
	uint32_t count, serial;
	uint32_t fresh;      /* no slot from here on has been used, so its memory has not been touched */
	uint32_t first_free; /* one more than the index of a slot that was used and is free; 0 if there is none */
	struct {
		void *item;
		uint32_t id, next_free;
	} table[SLOTS_MAX];
};

/* Returns the number, or 0 if the table is full. */
uint32_t slots_add(struct slots *slots, void *item);
/* NULL for a number that is not in use. */
void *slots_find(const struct slots *slots, uint32_t id);
void slots_remove(struct slots *slots, uint32_t id);
