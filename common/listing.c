#include "common/listing.h"

#include "common/fd.h"
#include "common/path.h"
#include "common/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static mode_t type_of(DIR *folder, const struct dirent *entry)
{
	struct stat status = { .st_mode = DTTOIF(entry->d_type) };
	if (entry->d_type == DT_UNKNOWN)
		fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
	return status.st_mode & S_IFMT;
}

int listing_each_in(int *fd, const char *folder, listing_visit *visit, void *owner)
{
	AUTO_CLOSE int taken = fd_move(fd);
	AUTO_FREE char *path = malloc(PATH_MAX); /* not on the stack, since a visit may list a further folder */
	DIR *entries = path && taken >= 0 ? fdopendir(taken) : NULL;
	if (!entries)
		return taken < 0 ? taken : -errno;
	fd_move(&taken);
	int result = 0;
	for (struct dirent *entry; (entry = readdir(entries));) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		if (!path_join(folder, entry->d_name, path))
			result = -ENAMETOOLONG;
		else if (!visit(owner, path, entry->d_name, type_of(entries, entry)))
			break;
	}
	closedir(entries);
	return result;
}

int listing_each(const char *folder, listing_visit *visit, void *owner)
{
	return listing_each_in(&(int){ fd_open_at(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY) }, folder, visit, owner);
}

bool listing_is_closed_by_owner(const char *folder)
{
	struct stat status;
	return faccessat(AT_FDCWD, folder, R_OK | X_OK, AT_EACCESS) < 0 && errno == EACCES &&
	       stat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}
