#include "gate/files/landlock.h"

#include "common/fd.h"
#include "common/path.h"
#include "gate/files/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older headers lack these. */
#define ACCESS_REFER (UINT64_C(1) << 13)
#define ACCESS_TRUNCATE (UINT64_C(1) << 14)
#define SCOPE_SIGNAL (UINT64_C(1) << 1)

struct ruleset_attributes {
	uint64_t handled_access_fs, handled_access_net, scoped;
};

static const uint64_t FOLDER_RIGHTS =
        LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
        LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
        LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM | ACCESS_REFER;

struct fence {
	int fd;
	uint64_t file_rights;
};

int landlock_version(void)
{
	long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	return version < 0 ? 0 : (int)version;
}

static int allow(const struct fence *fence, int fd, uint64_t rights)
{
	struct landlock_path_beneath_attr rule = { rights, fd };
	return syscall(SYS_landlock_add_rule, fence->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0 ? -errno : 0;
}

/*
 * A rule holds for an inode, and none can be added later. So for a path that is missing, or a file that an editor may
 * replace, it goes to the nearest folder above.
 */
static int allow_node(const struct fence *fence, const struct file_node *node)
{
	char path[PATH_MAX];
	struct stat status;
	path_join(node->path, "", path);
	AUTO_CLOSE int fd = mounts_open(AT_FDCWD, path, O_PATH);
	bool exists = fd >= 0 && fstat(fd, &status) == 0;
	if (!exists || S_ISREG(status.st_mode)) {
		do {
			fd_close(&fd);
			fd = mounts_open(AT_FDCWD, path_parent(path, path), O_PATH | O_DIRECTORY);
		} while (fd < 0 && path[1]);
	}
	return allow(fence, fd, fence->file_rights | (!exists || S_ISDIR(status.st_mode) ? FOLDER_RIGHTS : 0));
}

/* So that >/dev/stdout works wherever that leads. For a pipe or a socket no rule is needed, and none is taken. */
static void allow_if_inherited(int fd, const void *context)
{
	const struct fence *fence = context;
	if (fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
		allow(fence, fd, fence->file_rights);
}

/* mq_open() opens a file there, whether or not it is mounted anywhere. Only the jail's own can be mounted. */
static void allow_message_queues(const struct fence *fence)
{
	AUTO_CLOSE int queues = mounts_new_message_queues();
	if (queues >= 0)
		allow(fence, queues, fence->file_rights);
}

static bool is_writable(const struct file_plan *plan, const char *path)
{
	return file_plan_judge(plan, path).access == ACCESS_WRITABLE;
}

static int allow_all(const struct fence *fence, const struct file_plan *plan)
{
	int result = fd_each(allow_if_inherited, fence);
	allow_message_queues(fence);
	char parent[PATH_MAX];
	for (const struct file_node *node = plan->nodes; result == 0 && node < plan->nodes + plan->count; node++)
		if (is_writable(plan, node->path) &&
		    (!node->path[1] || !is_writable(plan, path_parent(node->path, parent))))
			result = allow_node(fence, node);
	return result;
}

int landlock_confine(const struct file_plan *plan, struct fault *fault)
{
	int version = landlock_version();
	if (version < LANDLOCK_WITH_RENAMES)
		return 0;
	uint64_t file_rights =
	        LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= LANDLOCK_WITH_TRUNCATE ? ACCESS_TRUNCATE : 0);
	struct ruleset_attributes attributes = { file_rights | FOLDER_RIGHTS, 0,
		                                 version >= LANDLOCK_WITH_SIGNALS ? SCOPE_SIGNAL : 0 };
	AUTO_CLOSE int fd = (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0);
	int result = fd < 0 ? -errno : allow_all(&(struct fence){ fd, file_rights }, plan);
	if (result == 0 && syscall(SYS_landlock_restrict_self, fd, 0) < 0)
		result = -errno;
	return result < 0 ? fault_set(fault, -result, NULL, "cannot apply Landlock's rules") : 0;
}
