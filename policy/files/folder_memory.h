/*
 * What a walk has noted of each folder, so that the next need only list those that have changed.
 *
 * A folder's ctime moves whenever an entry comes or goes, and no program can set it back. But a second change within
 * one tick of the clock leaves it as it is, so nothing is noted of a folder that has only just changed. Nor is it on a
 * file system that is not known to keep that time, or whose clock is another machine's.
 */
#pragma once

#include "common/bytes.h"

#include <sys/stat.h>

enum {
	FOLDER_SETTLING_MS = 25, /* the kernel's clock for files ticks at least every 10 ms */
};

struct folder_memory;

struct folder_notes {
	struct bytes text;
	size_t names; /* that the folder has, noted or not */
};

/* NULL if memory ran out. Any thread may hold and release it, and one at a time may do the rest. */
struct folder_memory *folder_memory_new(void);
struct folder_memory *folder_memory_hold(struct folder_memory *memory);
void folder_memory_release(struct folder_memory *memory); /* Safe on NULL. */

bool folder_memory_is_empty(const struct folder_memory *memory);

/* `question` stands for what the walk looks for in the folder. The notes last until the next sweep. */
bool folder_memory_recall(struct folder_memory *memory, const struct stat *status, uint64_t question,
                          struct folder_notes *notes);

/* Call it before the folder is listed, and after its status was taken. */
bool folder_memory_can_keep(struct folder_memory *memory, int folder, const struct stat *status);
void folder_memory_keep(struct folder_memory *memory, const struct stat *status, uint64_t question,
                        struct folder_notes notes);

/* Forgets all that has been neither recalled nor kept since the last sweep. */
void folder_memory_sweep(struct folder_memory *memory);
