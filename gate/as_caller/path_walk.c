#include "gate/as_caller/path_walk.h"

#include "common/fd.h"
#include "common/path.h"
#include "gate/as_caller/proc_links.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
	LINKS_MAX = 40, /* as in the kernel */
	PROC_ROOT_INODE = 1,
	MOUNTED_NOSYMFOLLOW = 0x2000, /* ST_NOSYMFOLLOW, which glibc 2.33 lacks */
};

struct walk {
	pid_t thread;
	const struct credentials *credentials;
	int root, here;
	unsigned links;
	char *rest; /* what remains to be walked; it points into `path` */
	char *path;
	char name[NAME_MAX + 1]; /* of the last step */
	bool keeps_last_link, is_open_for_writing;
};

const char *path_walk_start(pid_t thread, int folder, char *out, size_t size)
{
	if (folder == AT_FDCWD)
		snprintf(out, size, "/proc/%d/cwd", thread);
	else
		snprintf(out, size, "/proc/%d/fd/%d", thread, folder);
	return out;
}

static int move_to(struct walk *walk, int fd)
{
	if (fd < 0)
		return fd;
	fd_close(&walk->here);
	walk->here = fd;
	return 0;
}

static int move_to_root(struct walk *walk)
{
	int copy = fcntl(walk->root, F_DUPFD_CLOEXEC, 0);
	return move_to(walk, copy < 0 ? -errno : copy);
}

static bool is_at_root(const struct walk *walk)
{
	struct statx here, root;
	return statx(walk->here, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &here) < 0 ||
	       statx(walk->root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &root) < 0 ||
	       (here.stx_ino == root.stx_ino && here.stx_mnt_id == root.stx_mnt_id);
}

static int open_as_caller(const struct walk *walk, const char *name, int flags)
{
	int result = credentials_enter(walk->credentials);
	if (result < 0)
		return result;
	result = fd_open_at(walk->here, name, O_PATH | flags);
	credentials_leave(walk->credentials);
	return result;
}

/* A process may look into its own folder in /proc whatever the modes say, as after setuid(). */
static int open_entry(const struct walk *walk, const char *name, int flags)
{
	int fd = open_as_caller(walk, name, flags);
	if (fd == -EACCES && proc_links_access(walk->here, walk->thread) == PROC_LINKS_OWN)
		return fd_open_at(walk->here, name, O_PATH | flags);
	return fd;
}

/* Goes on with the text of a link, and then with what followed the link. */
static int follow_text(struct walk *walk, const char *text)
{
	char *joined;
	if (asprintf(&joined, "%s%s", text, walk->rest) < 0)
		return -ENOBUFS;
	free(walk->path);
	walk->rest = walk->path = joined;
	return text[0] == '/' ? move_to_root(walk) : 0;
}

/*
 * Under fs.protected_symlinks the kernel does not follow a last link that someone else has put in a folder like /tmp.
 */
static bool is_protected(const struct walk *walk, int link, const char *name)
{
	const mode_t shared = S_ISVTX | S_IWOTH;
	struct stat folder, status;
	if (fstat(walk->here, &folder) < 0 || fstat(link, &status) < 0)
		return true;
	if ((folder.st_mode & shared) != shared || status.st_uid == walk->credentials->uid)
		return false;
	AUTO_CLOSE int followed = open_as_caller(walk, name, 0);
	return followed == -EACCES;
}

static int follow_plain_link(struct walk *walk, int link, const char *name)
{
	if (!walk->rest[0] && is_protected(walk, link, name))
		return -EACCES;
	char text[PATH_MAX] = "";
	return readlinkat(link, "", text, sizeof(text) - 1) < 0 ? -errno : follow_text(walk, text);
}

static int follow_proc_link(struct walk *walk, int link, const char *name)
{
	struct stat folder, status;
	if (fstat(walk->here, &folder) < 0 || fstat(link, &status) < 0)
		return -errno;
	if (folder.st_ino != PROC_ROOT_INODE) { /* root, cwd, fd/N: these lead to a file, whatever their text says */
		walk->is_open_for_writing = !walk->rest[0] && status.st_mode & S_IWUSR;
		bool may_follow = proc_links_access(walk->here, walk->thread) != PROC_LINKS_CLOSED;
		return may_follow ? move_to(walk, open_entry(walk, name, walk->rest[0] ? O_DIRECTORY : 0)) : -EACCES;
	}
	bool is_thread = strcmp(name, "thread-self") == 0;
	if (!is_thread && strcmp(name, "self") != 0)
		return follow_plain_link(walk, link, name);
	char text[PROC_SELF_TEXT_MAX];
	return proc_links_self(walk->here, walk->thread, is_thread, text) ?: follow_text(walk, text);
}

static int step(struct walk *walk, const char *name)
{
	if (strcmp(name, "..") == 0 && is_at_root(walk))
		name = ".";
	/* Asking for a folder is what sets off an automount. */
	bool needs_folder = walk->rest[0];
	AUTO_CLOSE int entry = needs_folder ? open_entry(walk, name, O_NOFOLLOW | O_DIRECTORY) : -ENOTDIR;
	if (entry != -ENOTDIR)
		return move_to(walk, fd_move(&entry));
	entry = open_entry(walk, name, O_NOFOLLOW);
	struct stat status;
	struct statfs file_system;
	if (entry < 0 || fstat(entry, &status) < 0)
		return entry < 0 ? entry : -errno;
	if (!S_ISLNK(status.st_mode) || (!needs_folder && walk->keeps_last_link))
		return needs_folder ? -ENOTDIR : move_to(walk, fd_move(&entry));
	if (fstatfs(entry, &file_system) < 0)
		return -errno;
	if (++walk->links > LINKS_MAX || file_system.f_flags & MOUNTED_NOSYMFOLLOW)
		return -ELOOP;
	return (file_system.f_type == PROC_SUPER_MAGIC ? follow_proc_link : follow_plain_link)(walk, entry, name);
}

static int walk_rest(struct walk *walk)
{
	for (int result = 0;;) {
		walk->rest += strspn(walk->rest, "/");
		if (result < 0 || !walk->rest[0])
			return result;
		size_t length = strcspn(walk->rest, "/");
		if (length > NAME_MAX)
			return -ENAMETOOLONG;
		snprintf(walk->name, length + 1, "%s", walk->rest);
		walk->rest += length;
		result = step(walk, walk->name);
	}
}

/* Leaves `here` open, at the end of the path or at the folder in which the walk failed. */
static int walk_from(struct walk *walk, int folder, const char *path)
{
	char start[64];
	snprintf(start, sizeof(start), "/proc/%d/root", walk->thread);
	AUTO_CLOSE int root = walk->root = fd_open_at(AT_FDCWD, start, O_PATH);
	int result = root < 0 ? root : 0;
	if (result == 0 && path[0] != '/')
		result = move_to(walk, fd_open_at(AT_FDCWD, path_walk_start(walk->thread, folder, start, sizeof(start)),
		                                  O_PATH));
	return result ?: follow_text(walk, path) ?: walk_rest(walk);
}

int path_walk(const struct notification *caller, const struct credentials *credentials, const char *path)
{
	struct walk walk = { .thread = caller->thread, .credentials = credentials, .here = -1, .rest = "" };
	int result = walk_from(&walk, AT_FDCWD, path);
	free(walk.path);
	if (result == 0 && !notification_is_valid(caller))
		result = -ESRCH;
	if (result < 0)
		fd_close(&walk.here);
	return result ?: walk.here;
}

static int describe_end(const struct walk *walk, int result, struct walk_end *out)
{
	*out = (struct walk_end){ .exists = result == 0,
		                  .is_barred = result == -EACCES,
		                  .is_open_for_writing = walk->is_open_for_writing,
		                  .descriptor = (int)strtol(walk->name, NULL, 10) };
	bool lacks_last = result == -ENOENT && !walk->rest[strspn(walk->rest, "/")];
	if (result < 0 && (!(lacks_last || out->is_barred) || walk->here < 0))
		return result;
	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", walk->here);
	if (readlink(link, out->path, sizeof(out->path) - 1) < 0 || fstat(walk->here, &out->status) < 0)
		return -errno;
	if (out->path[0] != '/' || (!out->exists && !path_join(out->path, walk->name, out->path)))
		return -ENOENT;
	path_simplify(out->path);
	return 0;
}

int path_walk_to_end(const struct notification *caller, const struct credentials *credentials, int folder,
                     const char *path, bool follows_last, struct walk_end *out)
{
	struct walk walk = { .thread = caller->thread,
		             .credentials = credentials,
		             .here = -1,
		             .rest = "",
		             .keeps_last_link = !follows_last };
	int result = describe_end(&walk, walk_from(&walk, folder, path), out);
	free(walk.path);
	fd_close(&walk.here);
	return result ?: notification_is_valid(caller) ? 0 : -ESRCH;
}
