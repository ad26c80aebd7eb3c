#include "gate/references.h"

#include "common/fd.h"
#include "common/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	ENTRY_SIZE = 32, /* of a struct dirent64 whose name is a descriptor's number, at most */
};

/* The kernel gives each member a line such as "tfd: 5 events: 19 data: 5 pos:0 ino:1a2b sdev:9". */
static bool may_be_in_epoll_set(pid_t thread, const char *set, uint64_t inode)
{
	char path[64], member[32];
	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%.10s", thread, set);
	snprintf(member, sizeof(member), " ino:%" PRIx64 " ", inode);
	AUTO_FREE char *members = NULL;
	return file_read(path, PROC_FILE_MAX, &members) < 0 || strstr(members, member);
}

static bool may_refer_to(pid_t thread, int folder, const char *descriptor, uint64_t inode)
{
	char target[32] = "", same_socket[32];
	if (readlinkat(folder, descriptor, target, sizeof(target) - 1) < 0)
		return false; /* it has been closed since */
	if (strcmp(target, "anon_inode:[eventpoll]") == 0)
		return may_be_in_epoll_set(thread, descriptor, inode);
	snprintf(same_socket, sizeof(same_socket), "socket:[%" PRIu64 "]", inode);
	return strcmp(target, same_socket) == 0;
}

bool socket_has_other_references(const struct call *call)
{
	pid_t thread = call->notification.thread;
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/fd", thread);
	AUTO_CLOSE int folder = fd_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
	struct stat own;
	if (folder < 0 || fstat(call->fd, &own) < 0)
		return true;
	_Alignas(struct dirent64) char entries[(REFERENCE_SEARCH_MAX + 4) * ENTRY_SIZE];
	ssize_t length = getdents64(folder, entries, sizeof(entries));
	if (length < 0)
		return true;
	size_t seen = 0;
	for (struct dirent64 *entry = (void *)entries; (char *)entry < entries + length;
	     entry = (void *)((char *)entry + entry->d_reclen)) {
		if (entry->d_name[0] == '.')
			continue;
		if (++seen > REFERENCE_SEARCH_MAX)
			return true;
		if (strtol(entry->d_name, NULL, 10) != call->number &&
		    may_refer_to(thread, folder, entry->d_name, own.st_ino))
			return true;
	}
	return false;
}
