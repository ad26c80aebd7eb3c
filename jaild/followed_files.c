#include "jaild/followed_files.h"

#include "common/background_close.h"
#include "common/fd.h"
#include "policy/hosts.h"
#include "policy/resolv_conf.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* A short command is spared the watches, whose end is slow on older kernels: see common/background_close.h. */
static const double DELAY_SECONDS = 0.1;
static const double POLL_SECONDS = 1;

enum {
	LINKS_MAX = 40,
	FOLDER_EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR,
	EVENTS_SIZE = 4096,
};

static const struct followed {
	const char *path;
	size_t size_max;
	enum message_type message;
} followed[FOLLOWED_FILES] = {
	{ "/etc/hosts", HOSTS_FILE_MAX, MSG_NEW_HOSTS },
	{ "/etc/resolv.conf", RESOLV_CONF_MAX, MSG_NEW_RESOLV_CONF },
};

/* An owner can change the mode, and an access list shows in the group's bits. */
static bool is_out_of_reach(const struct followed_files *files, const struct stat *status)
{
	return status->st_uid != files->command_uid && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Goes from a folder to one of its entries. A link's text is put in front of what remains of the path. */
static int descend(char here[PATH_MAX], struct bytes name, struct bytes *rest, char path[PATH_MAX])
{
	char next[PATH_MAX], target[PATH_MAX] = "", joined[PATH_MAX];
	if (snprintf(next, sizeof(next), "%s/%.*s", here, BYTES_ARGS(name)) >= (int)sizeof(next))
		return -ENAMETOOLONG;
	if (readlink(next, target, sizeof(target) - 1) < 0) {
		memcpy(here, next, sizeof(next));
		return errno == EINVAL ? 0 : -errno;
	}
	if (snprintf(joined, sizeof(joined), "%s%.*s", target, BYTES_ARGS(*rest)) >= (int)sizeof(joined))
		return -ENAMETOOLONG;
	*rest = bytes_of(memcpy(path, joined, sizeof(joined)));
	if (target[0] == '/')
		memcpy(here, "/", sizeof("/"));
	return 1;
}

/*
 * Watches each folder on the way, and the file. Returns whether all are out of reach. A missing file has a zeroed
 * status.
 */
static bool watch_path(const struct followed_files *files, const char *given, struct stat *status)
{
	char here[PATH_MAX] = "/", path[PATH_MAX];
	struct bytes rest = bytes_of(given), name;
	for (int links = 0; links <= LINKS_MAX;) {
		bool is_last = !bytes_word(&rest, "/", &name);
		inotify_add_watch(files->changes.fd, here, is_last ? IN_CLOSE_WRITE : FOLDER_EVENTS);
		if (lstat(here, status) < 0 || !is_out_of_reach(files, status))
			return false;
		if (is_last)
			return S_ISREG(status->st_mode);
		int result = descend(here, name, &rest, path);
		if (result < 0) {
			*status = (struct stat){ 0 };
			return result == -ENOENT;
		}
		links += result;
	}
	return false;
}

static void send_copy(struct followed_files *files, const struct followed *file)
{
	AUTO_FREE char *text = NULL;
	ssize_t length = file_read(file->path, file->size_max, &text);
	if (length < 0 && length != -ENOENT)
		return;
	AUTO_CLOSE int copy = fd_of_bytes(text ?: "", text ? (size_t)length : 0);
	if (copy >= 0)
		channel_send(files->bridge, &(struct message){ file->message }, &copy);
}

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       memcmp(&a->st_ctim, &b->st_ctim, sizeof(a->st_ctim)) == 0;
}

/* Two writes within one tick of the clock leave the same times, so after a write nothing is compared. */
static void look(struct followed_files *files, bool after_write)
{
	for (size_t i = 0; i < FOLLOWED_FILES; i++) {
		struct stat now;
		if (!watch_path(files, followed[i].path, &now) || (!after_write && is_same(&now, &files->seen[i])))
			continue;
		files->seen[i] = now;
		send_copy(files, &followed[i]);
	}
}

static void on_changes(struct ev_loop *loop, ev_io *watcher, int events)
{
	_Alignas(struct inotify_event) char buffer[EVENTS_SIZE];
	ssize_t length = read(watcher->fd, buffer, sizeof(buffer));
	bool after_write = false;
	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *event = (const struct inotify_event *)(buffer + at);
		after_write |= event->mask & (IN_CLOSE_WRITE | IN_Q_OVERFLOW);
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	look(watcher->data, after_write);
}

static void on_delay_over(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct followed_files *files = timer->data;
	ev_io_init(&files->changes, on_changes, files->polls ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC), EV_READ);
	files->changes.data = files;
	files->polls = files->changes.fd < 0;
	if (files->polls)
		timer_restart(loop, timer, POLL_SECONDS);
	else
		ev_io_start(loop, &files->changes);
	look(files, false);
}

void followed_files_note(struct followed_files *files, uid_t command_uid)
{
	*files = (struct followed_files){ command_uid };
	for (size_t i = 0; i < FOLLOWED_FILES; i++)
		stat(followed[i].path, &files->seen[i]);
}

void followed_files_start(struct followed_files *files, struct channel *bridge, bool polls)
{
	if (files->command_uid == 0)
		return;
	files->bridge = bridge;
	files->polls = polls;
	ev_timer_init(&files->delay, on_delay_over, DELAY_SECONDS, 0);
	files->delay.data = files;
	ev_timer_start(bridge->loop, &files->delay);
}

void followed_files_stop(struct followed_files *files)
{
	if (!ev_is_active(&files->changes))
		return;
	ev_io_stop(files->bridge->loop, &files->changes);
	background_close(&(int){ files->changes.fd });
}
