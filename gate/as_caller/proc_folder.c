#include "gate/as_caller/proc_folder.h"

#include "common/fd.h"
#include "common/process.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	FOLDERS_KEPT = 4,
	USUAL_STATUS_MAX = 4096, /* it is longer only with hundreds of groups or processors */
};

static _Thread_local struct kept {
	pid_t thread; /* 0 if unused */
	int folder, status;
} kept[FOLDERS_KEPT];

static _Thread_local size_t oldest;

static void forget(struct kept *entry)
{
	if (entry->thread) {
		fd_close(&entry->folder);
		fd_close(&entry->status);
	}
	entry->thread = 0;
}

static int read_status(struct kept *entry, char **out)
{
	char text[USUAL_STATUS_MAX];
	ssize_t length = pread(entry->status, text, sizeof(text), 0);
	if (length < 0) {
		int error = entry->status < 0 ? entry->status : -errno;
		forget(entry);
		return error;
	}
	if (length == sizeof(text))
		return process_status(entry->thread, out) ?: entry->folder;
	return (*out = strndup(text, (size_t)length)) ? entry->folder : -ENOMEM;
}

int proc_folder_read_status(pid_t thread, char **status)
{
	for (struct kept *entry = kept; entry < kept + FOLDERS_KEPT; entry++) {
		int folder = entry->thread == thread ? read_status(entry, status) : -ESRCH;
		if (folder >= 0)
			return folder;
	}
	struct kept *entry = &kept[oldest++ % FOLDERS_KEPT];
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", thread);
	forget(entry);
	int folder = fd_open_at(AT_FDCWD, path, O_PATH);
	*entry = (struct kept){ thread, folder, folder < 0 ? folder : fd_open_at(folder, "status", O_RDONLY) };
	return read_status(entry, status);
}
