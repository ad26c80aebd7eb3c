#include "gate/files/upkeep.h"

#include "common/background_close.h"
#include "common/fd.h"
#include "common/path.h"
#include "gate/files/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* A short command is spared the watches, whose end is slow on older kernels: see common/background_close.h. */
static const double DELAY_SECONDS = 0.1;

enum {
	EVENTS_BYTES = 16 * 1024,
	FOLDER_EVENTS = IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF | IN_DELETE_SELF | IN_ONLYDIR,
};

struct awaited_name {
	int watch;
	struct bytes name;
};

static void tell_of_no_watch(struct upkeep *upkeep)
{
	notices_tell(upkeep->notices, NOTICE_NO_FOLDER_WATCH,
	             "cannot watch folders (the limits of fs.inotify are reached), so a denied path that the host "
	             "makes or moves from now on may stay open");
}

static int compare_names(const void *first, const void *second)
{
	const struct awaited_name *a = first, *b = second;
	if (a->watch != b->watch)
		return a->watch < b->watch ? -1 : 1;
	if (a->name.len != b->name.len)
		return a->name.len < b->name.len ? -1 : 1;
	return memcmp(a->name.at, b->name.at, a->name.len);
}

/* Where the first name starts that is not on the way to the placement before this one too. */
static const char *own_part(const struct placement *placement)
{
	const char *path = placement->node->path, *previous = placement[-1].node->path, *part = path + 1;
	for (size_t i = 1; path[i] && path[i] == (previous[i] ?: '/'); i++) {
		part = path[i] == '/' ? path + i + 1 : part;
		if (!previous[i])
			break;
	}
	return part;
}

static const char *next_name(const char *name)
{
	const char *slash = strchr(name, '/');
	return slash ? slash + 1 : NULL;
}

/* From the top down, so that a folder is either there when it is looked for, or is told of by the one above. */
static void watch_way_to(struct upkeep *upkeep, const struct placement *placement)
{
	const char *path = placement->node->path;
	char folder[PATH_MAX], by_number[32];
	for (const char *name = own_part(placement); name; name = next_name(name)) {
		*(char *)mempcpy(folder, path, (size_t)(name - path)) = '\0';
		AUTO_CLOSE int fd = mounts_open(upkeep->view->stage.host, folder, O_PATH | O_DIRECTORY);
		if (fd < 0)
			return;
		snprintf(by_number, sizeof(by_number), "/proc/self/fd/%d", fd);
		int watch = inotify_add_watch(upkeep->folders.fd, by_number, FOLDER_EVENTS);
		if (watch < 0 && errno == ENOSPC)
			tell_of_no_watch(upkeep);
		upkeep->names[upkeep->name_count++] =
		        (struct awaited_name){ watch, { (const uint8_t *)name, strcspn(name, "/") } };
	}
}

static void watch_folders(struct upkeep *upkeep)
{
	upkeep->name_count = 0;
	for (size_t i = 1; i < upkeep->view->count; i++)
		watch_way_to(upkeep, &upkeep->view->placements[i]);
	qsort(upkeep->names, upkeep->name_count, sizeof(upkeep->names[0]), compare_names);
}

/* The watches come first, so that no change falls between the two. */
bool upkeep_refresh(struct upkeep *upkeep)
{
	struct view *view = upkeep->view;
	if (ev_is_active(&upkeep->folders))
		watch_folders(upkeep);
	const char *restored = NULL;
	struct fault fault;
	if (view_refresh(view, &restored, &fault) < 0) {
		upkeep->failed(upkeep->owner, &fault);
		return false;
	}
	if (restored) {
		char text[MESSAGE_TEXT_MAX];
		snprintf(text, sizeof(text), "the host replaced %s, and its file rule was off for a moment", restored);
		notices_tell(upkeep->notices, NOTICE_RULE_RESTORED, text);
	}
	return true;
}

static bool is_awaited(const struct upkeep *upkeep, const struct inotify_event *event)
{
	if (!event->len) /* the folder itself has gone, or events were lost */
		return true;
	struct awaited_name name = { event->wd, bytes_of(event->name) };
	return bsearch(&name, upkeep->names, upkeep->name_count, sizeof(name), compare_names) != NULL;
}

static void on_folders(struct ev_loop *loop, ev_io *watcher, int events)
{
	_Alignas(struct inotify_event) char buffer[EVENTS_BYTES];
	ssize_t length = read(watcher->fd, buffer, sizeof(buffer));
	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *event = (const struct inotify_event *)(buffer + at);
		if (is_awaited(watcher->data, event)) {
			upkeep_refresh(watcher->data);
			return;
		}
		at += (ssize_t)(sizeof(*event) + event->len);
	}
}

static void on_mount_table(struct ev_loop *loop, ev_io *watcher, int events)
{
	upkeep_refresh(watcher->data);
}

static void on_delay(struct ev_loop *loop, ev_timer *timer, int events)
{
	struct upkeep *upkeep = timer->data;
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (fd < 0) {
		tell_of_no_watch(upkeep);
	} else {
		ev_io_init(&upkeep->folders, on_folders, fd, EV_READ);
		ev_io_start(loop, &upkeep->folders);
	}
	upkeep_refresh(upkeep);
}

int upkeep_start(struct upkeep *upkeep, struct ev_loop *loop, struct fault *fault)
{
	size_t room = 1;
	for (size_t i = 1; i < upkeep->view->count; i++)
		for (const char *name = own_part(&upkeep->view->placements[i]); name; name = next_name(name))
			room++;
	upkeep->names = calloc(room, sizeof(upkeep->names[0]));
	int table = upkeep->names ? fd_open_at(AT_FDCWD, "/proc/self/mountinfo", O_RDONLY) : -ENOMEM;
	if (table < 0)
		return fault_set(fault, -table, NULL, "cannot watch the jail's mounts");
	/* This file is always readable and never writable. A change is an error, which libev gives to writers too. */
	ev_io_init(&upkeep->mount_table, on_mount_table, table, EV_WRITE);
	ev_timer_init(&upkeep->delay, on_delay, DELAY_SECONDS, 0);
	upkeep->mount_table.data = upkeep->folders.data = upkeep->delay.data = upkeep;
	ev_io_start(loop, &upkeep->mount_table);
	ev_timer_start(loop, &upkeep->delay);
	return 0;
}

void upkeep_stop(struct upkeep *upkeep, struct ev_loop *loop)
{
	if (!ev_is_active(&upkeep->folders))
		return;
	ev_io_stop(loop, &upkeep->folders);
	background_close(&(int){ upkeep->folders.fd });
}

const struct file_plan *upkeep_hold_plan(struct upkeep *upkeep)
{
	return upkeep->view->plan;
}

void upkeep_release_plan(struct upkeep *upkeep, const struct file_plan *plan)
{
}

bool upkeep_renew(struct upkeep *upkeep, const char *new_root)
{
	return upkeep_refresh(upkeep);
}

int upkeep_change_covered(struct upkeep *upkeep, const char *path, int (*change)(void *argument), void *argument)
{
	return change(argument);
}
