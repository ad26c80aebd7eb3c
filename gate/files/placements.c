#include "gate/files/placements.h"

#include "common/path.h"
#include "common/util.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* jaild's own rule for /dev only keeps it from being hidden. */
static bool opens_devices(const struct file_plan *plan, const struct file_node *node)
{
	const struct file_rule *read = node->rules[ALLOW_READ];
	return path_is_within(node->path, "/dev") &&
	       (node->rules[ALLOW_WRITE] || (read && read->origin != FROM_SYSTEM) || plan->learning);
}

static bool is_on_stage(const struct placement *placement)
{
	return placement->above->kind == PLACE_COVER || placement->above->kind == PLACE_SHARED_MEMORY;
}

/* Returns false if the node can do with the mount above it. */
static bool choose_kind(const struct stage *stage, struct placement *placement)
{
	static const enum placement_kind kinds[] = {
		[ACCESS_HIDDEN] = PLACE_COVER, [ACCESS_READ_ONLY] = PLACE_READ_ONLY, [ACCESS_WRITABLE] = PLACE_WRITABLE
	};
	const struct file_plan *plan = stage->plan;
	const struct file_node *node = placement->node;
	struct file_verdict verdict = file_plan_judge(plan, node->path);
	enum file_access access = verdict.access;
	placement->kind = kinds[access];
	placement->is_private = access == ACCESS_WRITABLE && verdict.node && verdict.node->marks & MARK_PRIVATE;
	if (!placement->above)
		return true;
	placement->has_devices = placement->above->has_devices || opens_devices(plan, node);
	if (stage_replaces(stage, node->path) || node->is_masked)
		return true;
	if (node->marks & MARK_PRIVATE &&
	    (access == ACCESS_WRITABLE || (access == ACCESS_READ_ONLY && strcmp(node->path, SHARED_MEMORY) == 0))) {
		placement->kind = PLACE_SHARED_MEMORY;
		return true;
	}
	if (is_on_stage(placement) && S_ISLNK(node->type)) {
		placement->kind = PLACE_LINK;
		return node->marks & MARK_ALLOWED_LINK;
	}
	/* It is the host's, and is brought in. A private folder can show the host's files, so a denial counts there. */
	if (placement->above->kind == PLACE_SHARED_MEMORY &&
	    (strcmp(placement->above->node->path, SHARED_MEMORY) == 0 || node->rules[ALLOW_WRITE])) {
		if (access == ACCESS_WRITABLE && !node->rules[ALLOW_WRITE])
			placement->kind = PLACE_READ_ONLY;
		return node->rules[ALLOW_WRITE] || node->shows & LAYER_BIT(LAYER_GIVEN); /* never by a restriction */
	}
	if (placement->has_devices != placement->above->has_devices)
		return true;
	/* A read-only mount does not stop a write to a device or a FIFO, and keeps its mode safe. */
	if (stage_is_special(node->type) && access == ACCESS_WRITABLE && !is_on_stage(placement) &&
	    path_is_within(node->path, "/dev"))
		return false;
	/* A rule that denies gets its mount, even at or in a path that is protected without one. */
	if (node->marks & MARK_UNMOUNTED && verdict.reason == REASON_PROTECTED && !is_on_stage(placement))
		return false;
	if (node->rules[DENY_WRITE] && placement->above->kind == PLACE_WRITABLE)
		return true;
	return access != file_plan_judge(plan, path_parent(node->path, (char[PATH_MAX]){ "" })).access;
}

struct placement *placements_from(const struct placements *placements, const char *path)
{
	return placements->items +
	       COUNT_WHILE(i, placements->count, path_compare(placements->items[i].node->path, path) < 0);
}

static bool allows_less(const struct placement *placement, const struct placement *old)
{
	if (placement->kind == old->kind)
		return stage_has_stand_in(old->node) && !stage_has_stand_in(placement->node);
	return placement->kind == PLACE_COVER || old->kind == PLACE_WRITABLE;
}

/* Without its grant, a writable path in a private folder is no longer the host's. */
static bool differs(const struct placement *placement, const struct placement *old)
{
	return placement->kind != old->kind || placement->is_private != old->is_private ||
	       (old->kind == PLACE_COVER && stage_has_stand_in(old->node) != stage_has_stand_in(placement->node));
}

/* Only the mount of a file can be taken away if it is writable: see buried.h. */
static bool may_release(const struct placement *placement, const struct placement *old)
{
	if (old->kind == PLACE_WRITABLE)
		return S_ISREG(placement->node->type) && !is_on_stage(placement);
	return placement->kind == PLACE_WRITABLE && old->kind != PLACE_SHARED_MEMORY;
}

/* A plain cover has no way to an exception, and a frame has closed each entry that it needed for none. */
static bool gains_exception(const struct file_plan *plan, const struct placements *before, const char *cover)
{
	for (const struct file_node *node = NULL; (node = file_plan_next_below(plan, cover, node));) {
		const struct placement *old = placements_from(before, node->path);
		bool had_way = old < before->items + before->count && old->kind != PLACE_COVER &&
		               strcmp(old->node->path, node->path) == 0;
		char parent[PATH_MAX];
		if (!had_way && file_plan_judge(plan, node->path).access != ACCESS_HIDDEN &&
		    file_plan_judge(plan, path_parent(node->path, parent)).access == ACCESS_HIDDEN)
			return true;
	}
	return false;
}

/* Returns true if the path has a mount that must not count. A new mount further up buries all below it. */
static bool inherit(const struct file_plan *plan, const struct placements *before, bool has_new_rules,
                    struct placement *placement)
{
	if (!before->count)
		return false;
	const char *path = placement->node->path;
	const struct placement *old = placements_from(before, path);
	const struct placement *end = before->items + before->count;
	bool had_own = old < end && strcmp(old->node->path, path) == 0;
	placement->holds_mounts = had_own && old->holds_mounts;
	for (const struct placement *below = old + had_own;
	     below < end && !placement->holds_mounts && path_is_within(below->node->path, path); below++)
		placement->holds_mounts = below->mount_id;
	placement->releases = has_new_rules && had_own && may_release(placement, old);
	if (placement->above && !placement->above->is_inherited)
		return placement->releases;
	if (!had_own) {
		placement->is_new = placement->above && (has_new_rules || !is_on_stage(placement));
		return false;
	}
	if (has_new_rules ? differs(placement, old) || (old->kind == PLACE_COVER && placement->above &&
	                                                gains_exception(plan, before, path))
	                  : allows_less(placement, old)) {
		placement->is_new = true;
		return true;
	}
	placement->is_inherited = true;
	placement->mount_id = old->mount_id;
	placement->has_any_below = old->has_any_below; /* their mounts stay */
	placement->folder = (struct stage_folder){ path, old->folder.number, old->folder.is_frame };
	return placement->releases;
}

int placements_list(const struct stage *stage, const struct placements *old, bool has_new_rules, struct placements *out)
{
	const struct file_plan *plan = stage->plan;
	*out = (struct placements){ calloc(plan->count, sizeof(out->items[0])) };
	if (!out->items)
		return -ENOMEM;
	struct placement *above = NULL;
	for (const struct file_node *node = plan->nodes; node < plan->nodes + plan->count; node++) {
		while (above && !path_is_within(node->path, above->node->path))
			above = above->above;
		struct placement *placement = &out->items[out->count];
		*placement = (struct placement){ node, above, .folder.path = node->path };
		bool differs_from_above = choose_kind(stage, placement);
		if (!inherit(plan, old, has_new_rules, placement) && !differs_from_above)
			continue;
		placement->releases &= !differs_from_above && !placement->holds_mounts;
		for (struct placement *holder = above; holder && node->type; holder = holder->above)
			holder->releases = false;
		if (above)
			above->has_any_below = true;
		out->count++;
		above = placement;
	}
	return 0;
}
