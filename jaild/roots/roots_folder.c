#include "jaild/roots/roots_folder.h"

#include "common/fd.h"
#include "common/listing.h"
#include "common/path.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "jaild-roots-"

enum {
	MODE_LOCKED = 0755, /* the command may be another user. Until it has its lock, a folder has mode 700 */
};

static int open_locked(const char *path)
{
	AUTO_CLOSE int folder = fd_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
	return folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0 ? fd_move(&folder) : -1;
}

static bool remove_if_left(void *owner, const char *path, const char *name, mode_t type)
{
	struct stat status;
	if (fnmatch(PREFIX "??????", name, 0) != 0 || lstat(path, &status) < 0 || status.st_uid != geteuid() ||
	    status.st_mode != (S_IFDIR | MODE_LOCKED))
		return true;
	AUTO_CLOSE int folder = open_locked(path);
	if (folder >= 0)
		roots_folder_remove(folder, path);
	return true;
}

int roots_folder_make(const struct file_options *files, char path[PATH_MAX])
{
	const char *const places[] = { "/tmp", getenv("TMPDIR"), files->confines ? files->plan.tmpdir : NULL,
		                       "/dev/shm" };
	for (size_t i = 0; i < COUNT(places); i++) {
		AUTO_FREE char *place = places[i] ? realpath(places[i], NULL) : NULL;
		if (!place || !path_join(place, PREFIX "XXXXXX", path) ||
		    (files->confines && file_plan_judge(&files->plan, path).access == ACCESS_HIDDEN) || !mkdtemp(path))
			continue;
		listing_each(place, remove_if_left, NULL);
		AUTO_CLOSE int folder = open_locked(path);
		return folder >= 0 && fchmod(folder, MODE_LOCKED) == 0 ? fd_move(&folder) : -1;
	}
	return -1;
}

static bool remove_entry(void *folder, const char *path, const char *name, mode_t type)
{
	unlinkat(*(int *)folder, name, 0);
	return true;
}

void roots_folder_remove(int folder, const char *path)
{
	int listed = fd_open_at(folder, ".", O_RDONLY);
	listing_each_in(&listed, path, remove_entry, &folder);
	rmdir(path);
}
