/*
 * Private caches: lets package managers and build tools write to their caches, without changing the host's.
 *
 * One table says where each tool keeps its files. A folder that exists gets an overlay, so it is warm and at its usual
 * path. One that is missing or hidden has no place to mount on, and nothing may be made on the host. There the tool's
 * own variable sends it to a substitute, in /tmp/jaild-UID/caches, which exists only in the jail.
 *
 * What the jail writes is kept in $XDG_STATE_HOME/jaild/caches/vFORMAT/HASH, with a hash of the working folder. The
 * link `project` there names that folder, and gate/files/private_mounts.h has the rest of the layout.
 */
#pragma once

#include "policy/files/private_folders.h"
#include "policy/files/real_path.h"

enum {
	CACHES_FORMAT = 1,
};

/* Sets folders->storage, or warns. Call it before the survey, which must find what this `makes`. */
void caches_find_storage(struct private_folders *folders, const struct file_rules *rules, bool makes);

/* For a plan that is otherwise complete. Failures are told in plan->error. */
void caches_add(struct file_plan *plan, struct file_rules *rules);

/*
 * The same for one folder, by its real path. The first fails for one that is missing or hidden, or holds more than a
 * tool's files. The second hides what the host has there, and does nothing unless the folder lies in a private one.
 */
bool caches_add_overlay(struct file_plan *plan, struct file_rules *rules, const char *path, const char *not_cached);
void caches_add_empty(struct file_plan *plan, struct file_rules *rules, const struct real_path *real);
