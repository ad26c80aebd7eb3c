#include "gate/setup/file_copies.h"

#include "common/background_close.h"
#include "common/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

/* A bind mount needs a source that is itself mounted. This folder always exists, and is covered only for a moment. */
#define STAGE "/dev"

void file_copies_add(struct file_copies *copies, const struct file_copy *copy)
{
	for (size_t i = 0; i < copies->count; i++)
		if (strcmp(copies->items[i].path, copy->path) == 0)
			return;
	char *strings = copies->count < FILE_COPIES_MAX ? malloc(copy->length + strlen(copy->path) + 1) : NULL;
	if (!strings)
		return;
	struct file_copy *item = &copies->items[copies->count++];
	*item = *copy;
	item->text = memcpy(strings, copy->text, copy->length);
	item->path = memcpy(strings + copy->length, copy->path, strlen(copy->path) + 1);
}

static int open_stage(void)
{
	if (unshare(CLONE_NEWNS) < 0)
		return -errno;
	/* What cannot be unmounted must not be mounted. This file is no mount point, so EINVAL means "permitted". */
	if (umount2("/proc/self/status", MNT_DETACH) < 0 && errno != EINVAL)
		return -errno;
	return mount("jaild", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, NULL) < 0 ? -errno : 0;
}

static int mount_copy(const struct file_copy *copy, size_t index)
{
	if (copy->is_original)
		return mount(copy->path, copy->path, NULL, MS_BIND, NULL) < 0 ? -errno : 0;
	char path[32];
	snprintf(path, sizeof(path), STAGE "/%zu", index);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	if (fd < 0 || write(fd, copy->text, copy->length) != (ssize_t)copy->length || fchmod(fd, copy->mode) < 0)
		return -(errno ?: ENOSPC);
	return mount(path, copy->path, NULL, MS_BIND, NULL) < 0 ? -errno : 0;
}

static void watch_original(struct file_copies *copies, struct file_copy *copy, int error)
{
	copies->error = error;
	if (copies->opened < 0)
		copies->opened = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	copy->watch = inotify_add_watch(copies->opened, copy->path, IN_OPEN | IN_ONESHOT);
}

int file_copies_mount(struct file_copies *copies, struct fault *fault)
{
	copies->opened = -1;
	if (!copies->count)
		return 0;
	int staged = open_stage();
	for (size_t i = 0; i < copies->count; i++) {
		int result = staged ?: mount_copy(&copies->items[i], i);
		if (result < 0 && copies->items[i].without_it)
			watch_original(copies, &copies->items[i], -result);
	}
	if (staged < 0)
		return 0;
	/* This holds for the whole tmpfs. A write to a copy would seem to work, and change nothing. */
	mount(NULL, STAGE, NULL, MS_REMOUNT | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL);
	return umount2(STAGE, MNT_DETACH) < 0 ? fault_set(fault, errno, NULL, "cannot uncover " STAGE) : 0;
}

static void tell_of(struct file_copies *copies, const struct file_copy *copy)
{
	char text[MESSAGE_TEXT_MAX];
	snprintf(text, sizeof(text), "cannot mount a copy of %s (%s), so %s", copy->path, strerror(copies->error),
	         copy->without_it);
	channel_send(copies->launcher, &(struct message){ MSG_NOTICE, .notice = { text } }, NULL);
	for (size_t i = 0; i < copies->count; i++)
		if (copies->items[i].without_it == copy->without_it) /* one line says it for all of their kind */
			copies->items[i].watch = 0;
}

void file_copies_catch_up(struct file_copies *copies)
{
	for (struct inotify_event event;
	     copies->opened >= 0 && read(copies->opened, &event, sizeof(event)) == sizeof(event);)
		for (size_t i = 0; i < copies->count; i++)
			if (event.mask & IN_OPEN && copies->items[i].watch == event.wd)
				tell_of(copies, &copies->items[i]);
}

static void on_opened(struct ev_loop *loop, ev_io *watcher, int events)
{
	file_copies_catch_up(watcher->data);
}

void file_copies_watch(struct file_copies *copies, struct channel *launcher)
{
	if (copies->opened < 0)
		return;
	copies->launcher = launcher;
	ev_io_init(&copies->watcher, on_opened, copies->opened, EV_READ);
	copies->watcher.data = copies;
	ev_io_start(launcher->loop, &copies->watcher);
}

void file_copies_stop_watching(struct file_copies *copies)
{
	if (!ev_is_active(&copies->watcher))
		return;
	ev_io_stop(copies->launcher->loop, &copies->watcher);
	background_close(&copies->opened);
}
