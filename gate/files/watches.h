/*
 * Tells which paths of a plan the host has touched. One inotify instance watches each folder on the way to a node, for
 * the name that comes next.
 *
 * inotify is blind in a folder that may not be read, and to what another machine does on a network file system. Such
 * names are listed, for the owner to look at when it has a reason.
 */
#pragma once

#include "common/fault.h"
#include "policy/files/plan.h"

struct watches {
	int fd;
	struct awaited_name *names; /* in the order of compare_names() */
	size_t count, blind_count;
};

/* `path` is that of a node, or of a folder on the way to one. It is "/" if there is no telling. */
typedef void watches_visit(void *owner, const char *path);

int watches_open(struct watches *watches, struct fault *fault);

/* Watches the folders that are at the plan's paths now, and no others. The plan must last until the next call. */
int watches_set(struct watches *watches, const struct file_plan *plan, struct fault *fault);

/* Visits what has been touched up to this call, without waiting. */
void watches_each_touched(const struct watches *watches, watches_visit *visit, void *owner);

/* Visits the topmost paths at which a change may not be told. */
void watches_each_blind(const struct watches *watches, watches_visit *visit, void *owner);
