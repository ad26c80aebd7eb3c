#include "gate/references.h"

#include "common/fd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
	pid_t thread;
	int folder; /* of its descriptors */
	uint64_t inode;
	size_t bytes_left;
	int numbers[REFERENCE_SEARCH_DESCRIPTORS];
	size_t count;
};

/* Returns whether it has them all. A signal can end one read of the folder early, so only an empty one is the last. */
static bool list_descriptors(struct search *search)
{
	_Alignas(struct dirent64) char entries[4096];
	ssize_t length;
	while ((length = getdents64(search->folder, entries, sizeof(entries))) > 0) {
		for (const char *at = entries; at < entries + length;) {
			const struct dirent64 *entry = (const void *)at;
			at += entry->d_reclen;
			if (entry->d_name[0] == '.')
				continue;
			if (search->count == COUNT(search->numbers))
				return false;
			search->numbers[search->count++] = (int)strtol(entry->d_name, NULL, 10);
		}
	}
	return length == 0;
}

/* The kernel gives each member a line such as "tfd: 5 events: 19 data: 5 pos:0 ino:1a2b sdev:9". */
static bool may_be_in_epoll_set(struct search *search, int set)
{
	char path[64], member[32];
	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", search->thread, set);
	snprintf(member, sizeof(member), " ino:%" PRIx64 " ", search->inode);
	AUTO_FREE char *members = NULL;
	ssize_t length = file_read(path, search->bytes_left, &members);
	if (length < 0)
		return true;
	search->bytes_left -= (size_t)length;
	return strstr(members, member) != NULL;
}

static bool may_refer_to_socket(struct search *search, int number)
{
	char name[16], target[32] = "", same_socket[32];
	snprintf(name, sizeof(name), "%d", number);
	if (readlinkat(search->folder, name, target, sizeof(target) - 1) < 0)
		return errno != ENOENT; /* else it has been closed since */
	if (strcmp(target, "anon_inode:[eventpoll]") == 0)
		return may_be_in_epoll_set(search, number);
	snprintf(same_socket, sizeof(same_socket), "socket:[%" PRIu64 "]", search->inode);
	return strcmp(target, same_socket) == 0;
}

bool socket_has_other_references(const struct call *call)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/fd", call->notification.thread);
	AUTO_CLOSE int folder = fd_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
	struct stat own;
	if (folder < 0 || fstat(call->fd, &own) < 0)
		return true;
	struct search search = { call->notification.thread, folder, own.st_ino, REFERENCE_SEARCH_BYTES };
	if (!list_descriptors(&search))
		return true;
	for (size_t i = 0; i < search.count; i++)
		if (search.numbers[i] != call->number && may_refer_to_socket(&search, search.numbers[i]))
			return true;
	return false;
}
