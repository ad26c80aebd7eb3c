#include "gate/files/view.h"

#include "common/fd.h"
#include "common/path.h"
#include "gate/files/mounts.h"
#include "gate/files/name_probe.h"
#include "gate/setup/diagnosis.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PLACE_TRIES = 8, /* against a host that replaces a path just as it is mounted on */
};

static enum file_access access_of_folder(const struct file_plan *plan, const char *path)
{
	return file_plan_judge(plan, path_parent(path, (char[PATH_MAX]){ "" })).access;
}

static bool is_special(mode_t type)
{
	return type && !S_ISDIR(type) && !S_ISREG(type) && !S_ISLNK(type);
}

/* jaild's own rule for /dev only keeps it from being hidden. */
static bool opens_devices(const struct file_plan *plan, const struct file_node *node)
{
	const struct file_rule *read = node->rules[ALLOW_READ];
	return path_is_within(node->path, "/dev") &&
	       (node->rules[ALLOW_WRITE] || (read && read->origin != FROM_SYSTEM) || plan->learning);
}

/* Returns false if the node can do with the mount above it. */
static bool choose_kind(const struct view *view, struct placement *placement)
{
	static const enum placement_kind kinds[] = {
		[ACCESS_HIDDEN] = PLACE_COVER, [ACCESS_READ_ONLY] = PLACE_READ_ONLY, [ACCESS_WRITABLE] = PLACE_WRITABLE
	};
	const struct file_plan *plan = view->plan;
	const struct file_node *node = placement->node;
	enum file_access access = file_plan_judge(plan, node->path).access;
	placement->kind = kinds[access];
	if (!placement->above)
		return true;
	placement->has_devices = placement->above->has_devices || opens_devices(plan, node);
	if (stage_replaces(&view->stage, node->path))
		return true;
	if (node->marks & MARK_PRIVATE && access != ACCESS_HIDDEN) {
		placement->kind = PLACE_SHARED_MEMORY;
		return true;
	}
	bool is_on_stage = placement->above->kind == PLACE_COVER || placement->above->kind == PLACE_SHARED_MEMORY;
	if (is_on_stage && S_ISLNK(node->type)) {
		placement->kind = PLACE_LINK;
		return node->marks & MARK_ALLOWED_LINK;
	}
	if (placement->above->kind == PLACE_SHARED_MEMORY) { /* it is the host's, and is brought in */
		if (access == ACCESS_WRITABLE && !node->rules[ALLOW_WRITE])
			placement->kind = PLACE_READ_ONLY;
		return node->rules[ALLOW_WRITE] || node->shows & LAYER_BIT(LAYER_GIVEN); /* never by a restriction */
	}
	if (placement->has_devices != placement->above->has_devices)
		return true;
	/* A read-only mount does not stop a write to a device or a FIFO, and keeps its mode safe. */
	if (is_special(node->type) && access == ACCESS_WRITABLE && !is_on_stage && path_is_within(node->path, "/dev"))
		return false;
	return access != access_of_folder(plan, node->path);
}

static int list_placements(struct view *view)
{
	const struct file_plan *plan = view->plan;
	view->placements = calloc(plan->count, sizeof(view->placements[0]));
	view->is_awaited = calloc(plan->count, sizeof(view->is_awaited[0]));
	if (!view->placements || !view->is_awaited)
		return -ENOMEM;
	struct placement *above = NULL;
	for (const struct file_node *node = plan->nodes; node < plan->nodes + plan->count; node++) {
		while (above && !path_is_within(node->path, above->node->path))
			above = above->above;
		struct placement *placement = &view->placements[view->count];
		*placement = (struct placement){ node, .above = above, .folder.path = node->path };
		if (!choose_kind(view, placement))
			continue;
		if (above)
			above->has_any_below = true;
		view->count++;
		above = placement;
	}
	return 0;
}

/* Whether a failure to open a path of the plan means only that nothing is there for the command to reach. */
static bool view_is_absence(int result)
{
	return result == -ENOENT || result == -ENOTDIR || result == -ELOOP || result == -EACCES;
}

static int make_mount(struct view *view, struct placement *placement, int source)
{
	struct stat status;
	if (fstat(source, &status) < 0)
		return -errno;
	mode_t type = status.st_mode & S_IFMT;
	if (placement->kind == PLACE_SHARED_MEMORY)
		return stage_make_shared_memory(&view->stage, &placement->folder);
	if (placement->kind == PLACE_COVER && placement->has_any_below && S_ISDIR(type))
		return stage_make_frame(&view->stage, &placement->folder);
	const struct file_node *node = placement->node;
	if (placement->kind == PLACE_COVER && S_ISREG(type) && node->hides == LAYER_BIT(LAYER_KEYS) &&
	    node->rules[DENY_READ]->stand_in)
		return stage_make_stand_in(&view->stage, node);
	if (placement->kind == PLACE_COVER)
		return stage_make_cover(&view->stage, S_ISDIR(type));
	bool is_writable = placement->kind == PLACE_WRITABLE;
	if (is_writable && S_ISLNK(type)) /* it has become one since the start */
		return -ELOOP;
	bool has_devices = placement->has_devices || (is_writable && is_special(type));
	return mounts_copy(source, (is_writable && !is_special(type) ? 0 : MOUNT_READ_ONLY) |
	                                   (has_devices ? 0 : MOUNT_NO_DEVICES));
}

/* A mount on the stage does not go when the host replaces or removes its source, and would show the old file. */
static void drop_if_stale(struct view *view, struct placement *placement)
{
	const char *path = placement->node->path;
	bool is_copy = placement->kind == PLACE_WRITABLE || placement->kind == PLACE_READ_ONLY;
	if (!placement->mount_id || !is_copy || placement->has_any_below)
		return;
	AUTO_CLOSE int mount = mounts_open(view->stage.root, path, O_PATH);
	AUTO_CLOSE int source = stage_open_source(&view->stage, path, O_PATH);
	struct stat shown, current;
	if (mounts_id_if_root(mount) != placement->mount_id || fstat(mount, &shown) < 0)
		return;
	bool is_stale = fstat(source, &current) == 0 ? current.st_dev != shown.st_dev || current.st_ino != shown.st_ino
	                                             : view_is_absence(source);
	if (is_stale && mounts_detach(mount) == 0) {
		placement->mount_id = 0;
		stage_remove(&view->stage, &placement->above->folder, path, S_ISDIR(shown.st_mode));
	}
}

/* Returns 1 if it has made a mount. */
static int try_to_place(struct view *view, struct placement *placement)
{
	const char *path = placement->node->path;
	const struct stage_folder *holder = &placement->above->folder;
	if (holder->number)
		drop_if_stale(view, placement);
	int result = holder->number ? stage_make_way(&view->stage, holder, path) : 0;
	if (result < 0 || placement->kind == PLACE_LINK)
		return result;
	AUTO_CLOSE int target = mounts_open(view->stage.root, path, O_PATH);
	if (target < 0)
		return target;
	if (placement->mount_id && mounts_id_if_root(target) == placement->mount_id)
		return 0;
	AUTO_CLOSE int source = stage_open_source(&view->stage, path, O_PATH);
	AUTO_CLOSE int mount = source < 0 ? source : make_mount(view, placement, source);
	result = mount < 0 ? mount : mounts_attach(mount, target);
	if (result < 0)
		return result == -ENOENT || result == -ENOTDIR || result == -EINVAL ? -EAGAIN : result;
	placement->mount_id = mounts_id_if_root(mount);
	placement->was_ever_mounted = true;
	placement->needs_pins = placement->kind != PLACE_WRITABLE;
	return 1;
}

static int place(struct view *view, struct placement *placement, struct name_probe *probe)
{
	bool is_on_stage = placement->above->folder.number; /* where the way to it has yet to be made */
	int result = !is_on_stage && name_probe_is_missing(probe, placement->node->path) ? -ENOENT : -EAGAIN;
	for (int tries = 0; result == -EAGAIN && tries < PLACE_TRIES; tries++)
		result = try_to_place(view, placement);
	if (result < 0)
		placement->mount_id = 0;
	view->is_awaited[placement->node - view->plan->nodes] = placement->kind == PLACE_WRITABLE && result < 0;
	return result;
}

static int pin(const struct view *view, const char *folder)
{
	AUTO_CLOSE int fd = mounts_open(view->stage.host, folder, O_PATH);
	if (fd < 0 || mounts_id_if_root(fd))
		return fd < 0 ? fd : 0;
	AUTO_CLOSE int mount = mounts_copy(fd, MOUNT_AS_IT_IS);
	return mount < 0 ? mount : mounts_attach(mount, fd);
}

static int pin_folders_above(const struct view *view, const char *path)
{
	char folder[PATH_MAX];
	int result = 0;
	for (const char *end = path; result == 0 && (end = strchr(end + 1, '/'));) {
		*(char *)mempcpy(folder, path, (size_t)(end - path)) = '\0';
		if (access_of_folder(view->plan, folder) == ACCESS_WRITABLE)
			result = pin(view, folder);
	}
	return result;
}

/* Whether the placement is what enforces a denial that the user or jaild's protection asks for. */
static bool view_denies_by(const struct view *view, const struct placement *placement)
{
	const struct file_rule *rule = placement->node->rules[DENY_WRITE] ?: placement->node->rules[DENY_READ];
	return (!rule || rule->origin != FROM_SYSTEM) && file_plan_guards(view->plan, placement->node);
}

static int cannot_apply(const struct placement *placement, int result, struct fault *fault)
{
	return fault_set(fault, -result, result == -ENOSPC ? "rules for folders in place of patterns" : NULL,
	                 "cannot apply the file rules to %s", placement->node->path);
}

/* The pins come last, or the copies would have them too. */
int view_refresh(struct view *view, const char **restored, struct fault *fault)
{
	struct placement *end = view->placements + view->count;
	AUTO_NAME_PROBE struct name_probe probe = name_probe_at(view->stage.root);
	for (struct placement *placement = view->placements + 1; placement < end; placement++) {
		bool had_mount = placement->was_ever_mounted;
		int result = place(view, placement, &probe);
		if (result < 0 && !view_is_absence(result))
			return cannot_apply(placement, result, fault);
		if (result > 0 && had_mount && !*restored && view_denies_by(view, placement))
			*restored = placement->node->path;
	}
	for (struct placement *placement = view->placements + 1; placement < end; placement++) {
		int result = placement->needs_pins ? pin_folders_above(view, placement->node->path) : 0;
		placement->needs_pins = false;
		if (result < 0 && !view_is_absence(result))
			return cannot_apply(placement, result, fault);
	}
	return 0;
}

/* A copy of the host's root is made before the stage lies on it, or it would hold the stage. */
static int place_root(struct view *view)
{
	struct placement *root = &view->placements[0];
	int host = view->stage.host = mounts_open(AT_FDCWD, "/", O_PATH);
	if (host < 0)
		return host;
	AUTO_CLOSE int mount = root->kind == PLACE_COVER ? -1 : make_mount(view, root, host);
	int result = stage_open(&view->stage);
	if (root->kind == PLACE_COVER)
		mount = result ?: make_mount(view, root, host);
	result = result ?: mount < 0 ? mount : mounts_attach(mount, view->stage.fd);
	view->stage.root = fd_move(&mount);
	return result;
}

/* At the start nothing may be left out: the user has been told of no exception. */
static int check_denials(const struct view *view, struct fault *fault)
{
	for (const struct placement *placement = view->placements + 1; placement < view->placements + view->count;
	     placement++) {
		if (placement->mount_id || !placement->node->type || !view_denies_by(view, placement) ||
		    placement->kind == PLACE_LINK)
			continue;
		AUTO_CLOSE int target = mounts_open(view->stage.root, placement->node->path, O_PATH);
		if (target != -ENOENT)
			return cannot_apply(placement, target < 0 ? target : -EACCES, fault);
	}
	return 0;
}

int view_build(struct view *view, const struct file_plan *plan, const struct view_facts *facts, struct fault *fault)
{
	struct file_verdict here = file_plan_judge(plan, facts->work);
	if (here.access == ACCESS_HIDDEN)
		return fault_set(fault, 0, "--allow-read ., or starting in another folder",
		                 "deny-read %s hides the working folder", here.rule->text);
	*view = (struct view){ plan, { plan, -1, -1, facts->command_is_root, facts->proc >= 0 } };
	if (list_placements(view) < 0)
		return fault_no_memory(fault);
	assert(view->count > 0 && view->placements[0].node); /* every plan starts with the root */
	int result = place_root(view) ?: stage_add_file_systems(&view->stage, facts->proc, facts->has_own_ipc);
	if (result < 0)
		return diagnose(fault, STEP_MOUNTS, -result);
	return view_refresh(view, &(const char *){ NULL }, fault) < 0 || check_denials(view, fault) < 0 ? -EIO : 0;
}

int view_enter(int root, const char *work, struct fault *fault)
{
	if (fchdir(root) < 0 || chroot(".") < 0)
		return diagnose(fault, STEP_MOUNTS, errno);
	return chdir(work) < 0 ? fault_set(fault, errno, NULL, "cannot enter the working folder %s again", work) : 0;
}

bool view_keeps_missing(const struct view *view, const struct placement *placement)
{
	const struct file_node *node = placement->node;
	bool denies_writes = placement->kind != PLACE_COVER || node->rules[DENY_WRITE] || node->marks & MARK_PROTECTED;
	return !node->type && denies_writes && view_denies_by(view, placement) &&
	       access_of_folder(view->plan, node->path) == ACCESS_WRITABLE;
}

bool view_awaits(const struct view *view, const struct file_node *node)
{
	return node && view->is_awaited[node - view->plan->nodes];
}
