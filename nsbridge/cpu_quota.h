/*
 * Whether this process's processor time is rationed, as by `docker run --cpus` or systemd's CPUQuota.
 *
 * A quota on any control group above the process holds for it too, so each is read, in both versions of cgroups. In a
 * container the group's path may not exist; the walk upwards then ends at the container's own group.
 */
#pragma once

#include "common/bytes.h"

/* `groups` is the text of /proc/self/cgroup, and `root` is where the hierarchies are mounted. */
bool cpu_quota_applies(struct bytes groups, const char *root);

/* The number of cores that this process may run on, or 0 if a quota applies to it. */
int cpu_quota_unrationed_cores(void);
