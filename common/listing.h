/* The entries of a folder, each with its path and its type. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* `type` is S_IFDIR and so on; a link is not followed. Returns false to end the listing. */
typedef bool listing_visit(void *owner, const char *path, const char *name, mode_t type);

/* Both return 0 or a negative errno. -ENAMETOOLONG means that an entry was left out, since its path does not fit. */
int listing_each(const char *folder, listing_visit *visit, void *owner);
/* For a folder that is open for reading, and known as `folder`. */
int listing_each_in(int *fd, const char *folder, listing_visit *visit, void *owner);

/*
 * Whether it is a folder of this user's own that the calling thread, with its capabilities, may not list or enter. The
 * same user could open it again.
 */
bool listing_is_closed_by_owner(const char *folder);
