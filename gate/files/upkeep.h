/*
 * Keeps the view true while the host changes the files below it.
 *
 * When the host replaces or removes a path, the kernel drops the mount on it and says that the mount table has changed.
 * When the host makes a path, or moves it or a folder above it away with the mount, only a watch on a folder tells. So
 * each folder on the way is watched for the name that comes next. Either way the view is refreshed. Until then, for a
 * moment, the path is open. If a denial cannot be put back, the jail ends.
 */
#pragma once

#include "common/notices.h"
#include "gate/files/view.h"

struct upkeep {
	/* The owner sets these four. */
	struct view *view;
	struct notices *notices;
	void (*failed)(void *owner, const struct fault *fault);
	void *owner;

	struct jail_made made; /* the owner sets this too */

	ev_io mount_table, folders;
	ev_timer delay;
	struct awaited_name *names; /* in the order of compare_names() */
	size_t name_count;
};

int upkeep_start(struct upkeep *upkeep, struct ev_loop *loop, struct fault *fault);
/* Once no process of the jail is left. Safe on one that is zeroed. */
void upkeep_stop(struct upkeep *upkeep, struct ev_loop *loop);

/* Returns false if it has failed. */
bool upkeep_refresh(struct upkeep *upkeep);

/* The rest are for the threads that serve calls, and never for the event loop. */

/* The plan that is in force. It stays as it is until it is released, and holding it keeps nobody waiting. */
const struct file_plan *upkeep_hold_plan(struct upkeep *upkeep);
void upkeep_release_plan(struct upkeep *upkeep, const struct file_plan *plan);

/* Renews the plan and the mounts. `new_root` is as in survey.h. Returns false if it has failed, and the jail ends. */
bool upkeep_renew(struct upkeep *upkeep, const char *new_root);

/* Takes the mount off a path, if it has one, for as long as `change` runs. Returns what that does. */
int upkeep_change_covered(struct upkeep *upkeep, const char *path, int (*change)(void *argument), void *argument);
