#include "gate/setup/user_namespace.h"

#include "common/fd.h"
#include "gate/setup/diagnosis.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum {
	MAP_MAX = 16 * 1024
};

int user_namespace_create(struct fault *fault)
{
	if (unshare(CLONE_NEWUSER) < 0)
		return diagnose(fault, STEP_USER_NAMESPACE, errno);
	return 0;
}

static int write_to(pid_t process, const char *name, const char *text)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/%s", process, name);
	return file_write(path, text);
}

/* Every id that exists here, which in a container is not every number. */
static int map_all(pid_t gate, const char *name)
{
	char path[32], map[MAP_MAX] = "";
	snprintf(path, sizeof(path), "/proc/self/%s", name);
	AUTO_FREE char *own = NULL;
	ssize_t result = file_read(path, MAP_MAX, &own);
	if (result < 0)
		return (int)result;
	char *at = own;
	for (size_t used = 0; used < sizeof(map);) {
		unsigned long first = strtoul(at, &at, 10);
		strtoul(at, &at, 10);
		unsigned long count = strtoul(at, &at, 10);
		if (!count)
			break;
		used += (size_t)snprintf(map + used, sizeof(map) - used, "%lu %lu %lu\n", first, first, count);
	}
	return write_to(gate, name, map);
}

static int map_one(pid_t gate, const char *name, unsigned id)
{
	char map[32];
	snprintf(map, sizeof(map), "%u %u 1\n", id, id);
	return write_to(gate, name, map);
}

bool user_namespace_maps_every_id(const struct caps *caps)
{
	const uint64_t any_id = CAP_BIT(CAP_SETUID) | CAP_BIT(CAP_SETGID);
	return geteuid() == 0 && (caps->effective & any_id) == any_id;
}

int user_namespace_map(pid_t gate, const struct caps *caps, struct fault *fault)
{
	int result;
	if (user_namespace_maps_every_id(caps))
		result = map_all(gate, "uid_map") ?: map_all(gate, "gid_map");
	else
		result = write_to(gate, "setgroups", "deny")
		                 ?: map_one(gate, "uid_map", geteuid()) ?: map_one(gate, "gid_map", getegid());
	return result < 0 ? diagnose(fault, STEP_ID_MAPS, -result) : 0;
}
