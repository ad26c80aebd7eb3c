#include "gate/files/stage.h"

#include "common/fd.h"
#include "common/listing.h"
#include "common/path.h"
#include "gate/files/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MODE_CLOSED = 0,
	MODE_PASSABLE = 0111,
	MODE_READABLE = 0755,
	MODE_SHARED = 01777,
	MODE_TEXT = 0644,
	STAND_IN_PATH_MAX = sizeof("/text-18446744073709551615"),
	NUMBER_TEXT_MAX = sizeof("/4294967295"),
};

/* /dev/ptmx looks for the "pts" beside it, and mounted by itself it has none. */
static const struct replacement {
	const char *path, *on_stage;
} replacements[] = {
	{ "/proc", "/proc" },
	{ "/dev/pts", "/pts" },
	{ "/dev/ptmx", "/pts/ptmx" },
	{ "/dev/mqueue", "/mqueue" },
};

/* The gate's umask is 0. */
static int make(int folder, const char *name, bool is_folder, mode_t mode)
{
	int result = is_folder ? mkdirat(folder, name, mode) : mknodat(folder, name, S_IFREG | mode, 0);
	return result < 0 ? -errno : 0;
}

static int copy_of(int root, const char *path, unsigned limits)
{
	AUTO_CLOSE int source = mounts_open(root, path, O_PATH);
	return source < 0 ? source : mounts_copy(source, limits);
}

bool stage_is_special(mode_t type)
{
	return type && !S_ISDIR(type) && !S_ISREG(type) && !S_ISLNK(type);
}

bool stage_has_stand_in(const struct file_node *node)
{
	return node->is_masked || (node->hides == LAYER_BIT(LAYER_KEYS) && node->rules[DENY_READ]->stand_in);
}

static const char *name_stand_in(size_t index, char out[STAND_IN_PATH_MAX])
{
	snprintf(out, STAND_IN_PATH_MAX, "/text-%zu", index);
	return out;
}

/* They are all made at the start, since the gate may write no file later. */
static int write_stand_in(struct stage *stage, const struct file_node *node)
{
	if (!stage_has_stand_in(node))
		return 0;
	const char **grown = reallocarray(stage->stand_ins, stage->stand_in_count + 1, sizeof(*grown));
	if (!grown)
		return -ENOMEM;
	stage->stand_ins = grown;
	const char *text = grown[stage->stand_in_count] = node->rules[DENY_READ]->stand_in;
	const char *name = name_stand_in(stage->stand_in_count++, (char[STAND_IN_PATH_MAX]){ "" }) + 1;
	AUTO_CLOSE int fd = make(stage->fd, name, false, MODE_TEXT) ?: fd_open_at(stage->fd, name, O_WRONLY);
	return fd < 0 ? fd : write(fd, text, strlen(text)) == (ssize_t)strlen(text) ? 0 : -ENOSPC;
}

int stage_open(struct stage *stage)
{
	stage->private_mounts = (struct private_mounts){ stage->plan->private_folders, stage->host, -1 };
	stage->folder_count = (unsigned)stage->plan->private_folders->count;
	stage->fd = mounts_new_tmpfs();
	if (stage->fd < 0)
		return stage->fd;
	int result = make(stage->fd, "file", false, MODE_CLOSED) ?: make(stage->fd, "folder", true, MODE_CLOSED);
	for (size_t i = 0; result == 0 && i < stage->plan->count; i++)
		result = write_stand_in(stage, &stage->plan->nodes[i]);
	return result ?: mounts_attach(stage->fd, stage->host);
}

static int add_file_system(const struct stage *stage, const char *name, int mount)
{
	int result = mount < 0 ? mount : make(stage->fd, name, true, MODE_READABLE);
	AUTO_CLOSE int target = result ?: fd_open_at(stage->fd, name, O_PATH);
	return target < 0 ? target : mounts_attach(mount, target);
}

static int open_numbered(const struct stage *stage, unsigned number)
{
	char path[NUMBER_TEXT_MAX];
	snprintf(path, sizeof(path), "/%u", number);
	return mounts_open(stage->fd, path, O_PATH);
}

static int make_numbered(const struct stage *stage, unsigned number, mode_t mode)
{
	char name[NUMBER_TEXT_MAX];
	snprintf(name, sizeof(name), "%u", number);
	return make(stage->fd, name, true, mode) ?: open_numbered(stage, number);
}

/* They are all made at the start, since the gate may make no file system later. */
static int add_private_folders(struct stage *stage)
{
	int result = 0;
	for (unsigned i = 0; result == 0 && i < stage->private_mounts.folders->count; i++) {
		AUTO_CLOSE int target = make_numbered(stage, i + 1, MODE_READABLE);
		result = target < 0 ? target : private_mounts_make(&stage->private_mounts, stage->plan, i, target);
	}
	return result;
}

/* The number of the private folder at exactly this path, or 0. */
static unsigned private_number(const struct stage *stage, const char *path)
{
	const struct private_folders *folders = stage->private_mounts.folders;
	for (unsigned i = 0; i < folders->count; i++)
		if (strcmp(folders->items[i].path, path) == 0)
			return i + 1;
	return 0;
}

void stage_link_sockets(const struct stage *stage)
{
	const struct private_folders *folders = stage->private_mounts.folders;
	for (unsigned i = 0; i < folders->count; i++) {
		AUTO_CLOSE int runtime = folders->items[i].kind == PRIVATE_RUNTIME ? open_numbered(stage, i + 1) : -1;
		if (runtime >= 0)
			private_mounts_link_sockets(&stage->private_mounts, stage->plan, runtime);
	}
}

int stage_add_file_systems(struct stage *stage, int proc, bool has_own_ipc)
{
	AUTO_CLOSE int terminals = mounts_new_terminals();
	AUTO_CLOSE int queues = has_own_ipc ? mounts_new_message_queues() : -1;
	int result = add_file_system(stage, "pts", terminals) ?: add_private_folders(stage);
	if (result == 0 && stage->has_proc)
		result = add_file_system(stage, "proc", proc);
	if (result < 0)
		return result;
	/* An empty folder hides the host's queues just as well. */
	return queues < 0 ? make(stage->fd, "mqueue", true, MODE_READABLE) : add_file_system(stage, "mqueue", queues);
}

static const struct replacement *find_replacement(const struct stage *stage, const char *path)
{
	for (const struct replacement *row = replacements; row < replacements + COUNT(replacements); row++)
		if (path_is_within(path, row->path) && (stage->has_proc || strcmp(row->path, "/proc") != 0))
			return row;
	return NULL;
}

bool stage_replaces(const struct stage *stage, const char *path)
{
	const struct replacement *row = find_replacement(stage, path);
	return row && strcmp(row->path, path) == 0;
}

/*
 * What is writable in a private folder never comes from the host. What is read-only does, if the host has it, since an
 * overlay can miss the host's later changes. So what is hidden may lie in either.
 */
static int open_hosts_or_private(const struct stage *stage, const char *path, int flags)
{
	const struct file_node *holder =
	        stage->private_mounts.folders->count ? private_folders_find_holder(stage->plan, path) : NULL;
	unsigned number = holder ? private_number(stage, holder->path) : 0;
	if (!number)
		return mounts_open(stage->host, path, flags);
	const char *below = path + strlen(holder->path);
	enum file_access access = file_plan_judge(stage->plan, path).access;
	AUTO_CLOSE int top = open_numbered(stage, number);
	AUTO_CLOSE int own = top < 0 ? top : mounts_open(top, below[0] ? below : "/", flags);
	AUTO_CLOSE int hosts = access == ACCESS_WRITABLE ? -ENOENT : mounts_open(stage->host, path, flags);
	bool takes_hosts = !mounts_is_absence(hosts) && (access == ACCESS_READ_ONLY || own < 0);
	return fd_move(takes_hosts ? &hosts : &own);
}

int stage_open_source(const struct stage *stage, const char *path, int flags)
{
	const struct replacement *row = find_replacement(stage, path);
	if (!row)
		return open_hosts_or_private(stage, path, flags);
	char on_stage[PATH_MAX];
	snprintf(on_stage, sizeof(on_stage), "%s%s", row->on_stage, path + strlen(row->path));
	return mounts_open(stage->fd, on_stage, flags);
}

int stage_make_cover(const struct stage *stage, bool is_folder)
{
	if (!stage->is_for_root)
		return copy_of(stage->fd, is_folder ? "/folder" : "/file", MOUNT_READ_ONLY);
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/%s", getppid(), is_folder ? "fdinfo" : "mem");
	int cover = copy_of(stage->host, path, MOUNT_READ_ONLY);
	return cover == -ENOENT ? -ESRCH : cover; /* it is not the path to be hidden that is missing */
}

int stage_make_stand_in(const struct stage *stage, const struct file_node *node)
{
	for (size_t i = 0; i < stage->stand_in_count; i++)
		if (stage->stand_ins[i] == node->rules[DENY_READ]->stand_in)
			return copy_of(stage->fd, name_stand_in(i, (char[STAND_IN_PATH_MAX]){ "" }), MOUNT_READ_ONLY);
	return stage_make_cover(stage, false);
}

static bool is_visible(const struct file_plan *plan, const struct file_node *node)
{
	return node && (node->marks & MARK_ALLOWED_LINK || node->is_masked ||
	                file_plan_judge(plan, node->path).access != ACCESS_HIDDEN);
}

static bool leads_to_exception(const struct file_plan *plan, const char *path)
{
	const struct file_node *below = NULL;
	while ((below = file_plan_next_below(plan, path, below)) && !is_visible(plan, below))
		continue;
	return below || is_visible(plan, file_plan_find(plan, path));
}

struct filling {
	const struct stage *stage;
	int folder;
	bool is_shown; /* the jail has its copy of the frame already, which a new mount on the stage would not reach */
	size_t count;
};

/* A failure only makes the entry read as missing or empty. What it holds is out of reach either way. */
static bool cover_entry(void *owner, const char *path, const char *name, mode_t type)
{
	struct filling *filling = owner;
	const struct stage *stage = filling->stage;
	/* A link may be used as a folder, and only a closed folder gives EACCES for both uses. */
	bool is_folder = S_ISDIR(type) || S_ISLNK(type);
	if (leads_to_exception(stage->plan, path) || make(filling->folder, name, is_folder, MODE_CLOSED) < 0)
		return true;
	if (stage->is_for_root) {
		AUTO_CLOSE int cover = stage_make_cover(stage, is_folder);
		AUTO_CLOSE int target = filling->is_shown ? mounts_open(stage->root, path, O_PATH)
		                                          : fd_open_at(filling->folder, name, O_PATH | O_NOFOLLOW);
		mounts_attach(cover, target);
	}
	return ++filling->count < FRAME_COVERS_MAX;
}

static void cover_entries(const struct stage *stage, int folder, const char *path, bool is_shown)
{
	listing_each_in(&(int){ stage_open_source(stage, path, O_RDONLY | O_DIRECTORY) }, path, cover_entry,
	                &(struct filling){ stage, folder, is_shown });
}

static int make_folder(struct stage *stage, struct stage_folder *folder, mode_t mode)
{
	folder->number = ++stage->folder_count;
	return make_numbered(stage, folder->number, mode);
}

static int copy_link(int source, int folder, const char *name)
{
	char text[PATH_MAX] = "";
	return readlinkat(source, "", text, sizeof(text) - 1) < 0 || symlinkat(text, folder, name) < 0 ? -errno : 0;
}

static bool is_overlay(const struct stage *stage, const struct stage_folder *folder)
{
	return folder->number <= stage->private_mounts.folders->count &&
	       stage->private_mounts.has_overlay[folder->number - 1];
}

/*
 * A private folder may lack what the host has. An overlay also remembers for a while that a name was missing, and if
 * the host has made it since, it could appear at any time. So it is made now, and gets its mount.
 */
static int open_step(const struct stage *stage, const struct stage_folder *top, const char *path)
{
	int source = stage_open_source(stage, path, O_PATH);
	return source == -ENOENT && private_number(stage, top->path) ? mounts_open(stage->host, path, O_PATH) : source;
}

/* Returns the entry, as it is on the host. */
static int make_step(const struct stage *stage, const struct stage_folder *top, int folder, const char *path,
                     bool is_last)
{
	const char *name = strrchr(path, '/') + 1;
	bool is_frame = top->is_frame;
	AUTO_CLOSE int source = open_step(stage, top, path);
	struct stat status;
	if (source == -ENOENT && is_frame && !is_last) /* it is gone, and can be made again only if it reads so */
		unlinkat(folder, name, AT_REMOVEDIR);
	if (source < 0 || fstat(source, &status) < 0)
		return source < 0 ? source : -errno;
	if (!is_last && !S_ISDIR(status.st_mode)) /* a copy of it would bar the way once there is a folder */
		return -ENOTDIR;
	int made = S_ISLNK(status.st_mode)
	                   ? copy_link(source, folder, name)
	                   : make(folder, name, S_ISDIR(status.st_mode), is_frame ? MODE_PASSABLE : MODE_READABLE);
	int entry = made < 0 && made != -EEXIST ? made : fd_open_at(folder, name, O_PATH | O_NOFOLLOW);
	if (made == 0 && entry >= 0 && is_frame && !is_last)
		cover_entries(stage, entry, path, true);
	if (made == 0 && !S_ISDIR(status.st_mode) && is_overlay(stage, top))
		private_mounts_drop_from_layer(&stage->private_mounts, top->number - 1, path);
	return entry;
}

int stage_make_way(const struct stage *stage, const struct stage_folder *folder, const char *path)
{
	if (private_number(stage, folder->path) && !is_overlay(stage, folder) &&
	    file_plan_judge(stage->plan, path).access == ACCESS_HIDDEN)
		return 0; /* what a plain folder lacks needs no cover */
	AUTO_CLOSE int here = open_numbered(stage, folder->number);
	char way[PATH_MAX];
	for (const char *end = path_below(path, folder->path) - 1; here >= 0 && *end;) {
		end = strchrnul(end + 1, '/');
		*(char *)mempcpy(way, path, (size_t)(end - path)) = '\0';
		int next = make_step(stage, folder, here, way, !*end);
		fd_close(&here);
		here = next;
	}
	return here < 0 ? here : 0;
}

int stage_remove(const struct stage *stage, const struct stage_folder *folder, const char *path, bool is_folder)
{
	char parent[PATH_MAX];
	const char *way = path_below(path_parent(path, parent), folder->path);
	AUTO_CLOSE int top = open_numbered(stage, folder->number);
	AUTO_CLOSE int fd = top < 0 ? top : mounts_open(top, way[0] ? way : "/", O_PATH);
	if (fd < 0)
		return fd;
	return unlinkat(fd, strrchr(path, '/') + 1, is_folder ? AT_REMOVEDIR : 0) < 0 ? -errno : 0;
}

int stage_make_frame(struct stage *stage, struct stage_folder *folder)
{
	folder->is_frame = true;
	AUTO_CLOSE int fd = make_folder(stage, folder, MODE_PASSABLE);
	if (fd < 0)
		return fd;
	if (!(file_plan_find(stage->plan, folder->path)->marks & MARK_NO_NAMES))
		cover_entries(stage, fd, folder->path, false);
	return mounts_copy(fd, MOUNT_READ_ONLY);
}

int stage_make_shared_memory(struct stage *stage, struct stage_folder *folder)
{
	folder->number = private_number(stage, folder->path);
	AUTO_CLOSE int fd =
	        folder->number ? open_numbered(stage, folder->number) : make_folder(stage, folder, MODE_SHARED);
	bool is_writable = file_plan_judge(stage->plan, folder->path).access == ACCESS_WRITABLE;
	return fd < 0 ? fd : mounts_copy(fd, is_writable ? MOUNT_AS_IT_IS : MOUNT_READ_ONLY);
}
