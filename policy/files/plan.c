#include "policy/files/plan.h"

#include "common/path.h"
#include "common/util.h"
#include "policy/files/claude_folder.h"
#include "policy/files/folder_memory.h"

#include <errno.h>
#include <string.h>

static const unsigned ALL_THAT_CAN_BE_SHOWN = ~(LAYER_BIT(LAYER_MASKED) | LAYER_BIT(LAYER_STATE));

bool jail_has_made(const struct jail_made *made, const char *folder, const char *name)
{
	char path[PATH_MAX];
	return made->has && path_join(folder, name, path) && made->has(made->owner, path);
}

static void note_layers(struct file_node *node)
{
	const struct file_rule *hiding = node->rules[DENY_READ], *showing = node->rules[ALLOW_READ];
	node->hides = hiding ? LAYER_BIT(hiding->layer) : 0;
	node->shows = !showing ? 0 : showing->layer == LAYER_GIVEN ? ALL_THAT_CAN_BE_SHOWN : LAYER_BIT(showing->layer);
	/* Whoever asks on the command line to write to a store of keys means to use it. */
	if (node->marks & MARK_LIFTED && node->rules[ALLOW_WRITE] && node->rules[ALLOW_WRITE]->origin == FROM_FLAG)
		node->shows |= LAYER_BIT(LAYER_KEYS);
}

static bool denies(const struct file_node *node)
{
	return node->rules[DENY_WRITE] || node->rules[DENY_READ] || node->marks & MARK_PROTECTED;
}

/* Of two that hide, one with no text to show wins a tie. */
static bool outranks(const struct file_rule *rule, const struct file_rule *other)
{
	return rule->origin < other->origin || (rule->origin == other->origin && other->stand_in);
}

static void merge(struct file_node *kept, const struct file_node *twin)
{
	unsigned refused = (denies(kept) ? ~kept->marks : 0) | (denies(twin) ? ~twin->marks : 0);
	kept->marks = (kept->marks | twin->marks) & ~(refused & EXCEPTION_MARKS);
	kept->hides |= twin->hides;
	kept->shows |= twin->shows;
	for (size_t list = 0; list < FILE_LISTS; list++)
		if (!kept->rules[list] || (twin->rules[list] && outranks(twin->rules[list], kept->rules[list])))
			kept->rules[list] = twin->rules[list];
}

/* Returns the array, with room for one more unless the plan has an error. */
static void *make_room(struct file_plan *plan, void *array, size_t count, size_t *room, size_t size)
{
	if (count == FILE_NODES_MAX && !plan->error)
		plan->error = ENOBUFS;
	if (count < *room || plan->error)
		return array;
	void *grown = reallocarray(array, 2 * count + 64, size);
	if (grown)
		*room = 2 * count + 64;
	else
		plan->error = ENOMEM;
	return grown ?: array;
}

static char *copy_path(struct file_plan *plan, const char *path)
{
	char *copy = plan->error ? NULL : strdup(path);
	if (!copy && !plan->error)
		plan->error = ENOMEM;
	return copy;
}

/* Where many patterns match one path, its twins come in a row. */
void file_plan_add_as_it_is(struct file_plan *plan, const struct file_node *node)
{
	if (plan->added > plan->count && strcmp(plan->nodes[plan->added - 1].path, node->path) == 0) {
		merge(&plan->nodes[plan->added - 1], node);
		return;
	}
	struct file_node copy = *node;
	plan->nodes = make_room(plan, plan->nodes, plan->added, &plan->room, sizeof(copy));
	if ((copy.path = copy_path(plan, node->path)))
		plan->nodes[plan->added++] = copy;
}

void file_plan_add(struct file_plan *plan, const struct file_node *node)
{
	struct file_node copy = *node;
	note_layers(&copy);
	file_plan_add_as_it_is(plan, &copy);
}

void file_plan_add_finding(struct file_plan *plan, const struct file_finding *finding)
{
	struct file_finding copy = *finding;
	plan->findings = make_room(plan, plan->findings, plan->finding_count, &plan->finding_room, sizeof(copy));
	if ((copy.path = copy_path(plan, finding->path)))
		plan->findings[plan->finding_count++] = copy;
}

const struct file_rule *file_plan_add_own(struct file_plan *plan, struct file_rules *rules, enum file_list list,
                                          enum file_origin origin, struct file_node node)
{
	if (!(node.rules[list] = file_rules_add_own(rules, list, origin, node.path)))
		plan->error = ENOMEM;
	file_plan_add(plan, &node);
	return node.rules[list];
}

void file_plan_add_pattern(struct file_plan *plan, const char *folder, const struct file_rule *rule)
{
	struct file_pattern *pattern = calloc(1, sizeof(*pattern) + strlen(folder) + 1);
	if (!pattern) {
		plan->error = ENOMEM;
		return;
	}
	pattern->rule = rule;
	memcpy(pattern->folder, folder, strlen(folder) + 1);
	if (plan->last_pattern)
		SLIST_INSERT_AFTER(plan->last_pattern, pattern, link);
	else
		SLIST_INSERT_HEAD(&plan->patterns, pattern, link);
	plan->last_pattern = pattern;
}

static int compare_nodes(const void *a, const void *b)
{
	return path_compare(((const struct file_node *)a)->path, ((const struct file_node *)b)->path);
}

static const struct file_node *node_above(const struct file_node *node)
{
	return node->distance_up ? node - node->distance_up : NULL;
}

/* The longest path that holds `path`, among the first `count` nodes. The last of these comes no later than `path`. */
static const struct file_node *nearest_holder(const struct file_plan *plan, size_t count, const char *path)
{
	const struct file_node *node = count ? &plan->nodes[count - 1] : NULL;
	while (node && !path_is_within(path, node->path))
		node = node_above(node);
	return node;
}

static void link_upwards(struct file_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		struct file_node *node = &plan->nodes[i];
		const struct file_node *above = nearest_holder(plan, i, node->path);
		node->distance_up = above ? (size_t)(node - above) : 0;
	}
}

/* The sealed nodes are in order already, and can be many. */
static void sort_nodes(struct file_plan *plan)
{
	size_t sealed = plan->count, left = plan->added - sealed;
	AUTO_FREE struct file_node *added = reallocarray(NULL, left, sizeof(*added));
	if (!added) {
		qsort(plan->nodes, plan->added, sizeof(*added), compare_nodes);
		return;
	}
	qsort(memcpy(added, plan->nodes + sealed, left * sizeof(*added)), left, sizeof(*added), compare_nodes);
	for (struct file_node *to = plan->nodes + plan->added; left > 0;)
		*--to = sealed && compare_nodes(&plan->nodes[sealed - 1], &added[left - 1]) > 0 ? plan->nodes[--sealed]
		                                                                                : added[--left];
}

static bool is_masked(const struct file_plan *plan, const struct file_node *node);

void file_plan_seal(struct file_plan *plan)
{
	if (plan->added == plan->count)
		return;
	sort_nodes(plan);
	size_t existing = plan->count = 0;
	for (size_t i = 0; i < plan->added; i++) {
		if (plan->count && strcmp(plan->nodes[plan->count - 1].path, plan->nodes[i].path) == 0) {
			merge(&plan->nodes[plan->count - 1], &plan->nodes[i]);
			free(plan->nodes[i].path);
		} else {
			existing += plan->nodes[i].type != 0;
			plan->nodes[plan->count++] = plan->nodes[i];
		}
	}
	plan->added = plan->count;
	link_upwards(plan);
	for (struct file_node *node = plan->nodes; node < plan->nodes + plan->count; node++)
		node->is_masked = is_masked(plan, node);
	if (existing > FILE_PATHS_MAX && !plan->error)
		plan->error = E2BIG;
}

int file_plan_check(const struct file_plan *plan, struct fault *fault)
{
	if (plan->error == E2BIG)
		return fault_set(fault, 0, "naming folders in place of patterns", "the file rules cover over %d paths",
		                 FILE_PATHS_MAX);
	if (plan->error == ENOBUFS)
		return fault_set(fault, 0, "fewer patterns, and --deny-write for a folder full of repositories",
		                 "the file rules and the protected names come to over %d entries", FILE_NODES_MAX);
	return plan->error ? fault_set(fault, plan->error, NULL, "cannot apply the file rules") : 0;
}

void file_plan_free(struct file_plan *plan)
{
	for (size_t i = 0; i < plan->added; i++)
		free(plan->nodes[i].path);
	free(plan->nodes);
	for (size_t i = 0; i < plan->finding_count; i++)
		free(plan->findings[i].path);
	free(plan->findings);
	folder_memory_release(plan->memory);
	for (struct file_pattern *pattern; (pattern = SLIST_FIRST(&plan->patterns));) {
		SLIST_REMOVE_HEAD(&plan->patterns, link);
		free(pattern);
	}
	*plan = (struct file_plan){ 0 };
}

/* The number of nodes that come no later than the path. */
static size_t count_up_to(const struct file_plan *plan, const char *path)
{
	return COUNT_WHILE(i, plan->count, path_compare(plan->nodes[i].path, path) <= 0);
}

const struct file_node *file_plan_find(const struct file_plan *plan, const char *path)
{
	size_t count = count_up_to(plan, path);
	return count && strcmp(path, plan->nodes[count - 1].path) == 0 ? &plan->nodes[count - 1] : NULL;
}

const struct file_node *file_plan_next_below(const struct file_plan *plan, const char *folder,
                                             const struct file_node *previous)
{
	size_t index = previous ? (size_t)(previous - plan->nodes) + 1 : count_up_to(plan, folder);
	return index < plan->count && path_is_within(plan->nodes[index].path, folder) ? &plan->nodes[index] : NULL;
}

/* The last node of each kind that still counts. */
struct way {
	const struct file_node *writable, *denied, *protected, *system, *hidden[LAYERS];
	const struct file_rule *read_rule; /* that last showed something */
};

/* Nodes lie in the order of their paths, so the last is the most specific. */
static const struct file_node *nearest_hiding(const struct way *way)
{
	const struct file_node *nearest = NULL;
	for (size_t layer = 0; layer < LAYERS; layer++)
		if (way->hidden[layer] && (!nearest || way->hidden[layer] > nearest))
			nearest = way->hidden[layer];
	return nearest;
}

static void set_hidden(struct way *way, unsigned layers, const struct file_node *node)
{
	for (size_t layer = 0; layer < LAYERS; layer++)
		if (layers & LAYER_BIT(layer))
			way->hidden[layer] = node;
}

/* As in the sandboxes whose settings jaild reads, an entry of allowRead brings back no rule from above what is hidden.
 */
static bool shows_only_for_reading(const struct way *way, const struct file_node *node)
{
	const struct file_node *hidden = nearest_hiding(way);
	const struct file_rule *rule = node->rules[ALLOW_READ];
	return rule && rule->origin != FROM_FLAG && hidden && way->writable && way->writable < hidden;
}

/* At one node, the order of these steps settles the ties. */
static void pass_node(struct way *way, const struct file_node *node, const char *path)
{
	if (node->marks & MARK_PRIVATE && !(node->marks & MARK_SYSTEM)) { /* a cache shows nothing that is hidden */
		way->writable = node;
	} else if (node->rules[ALLOW_WRITE]) {
		way->writable = node;
		way->read_rule = nearest_hiding(way) ? node->rules[ALLOW_WRITE] : way->read_rule;
		set_hidden(way, ALL_THAT_CAN_BE_SHOWN & ~(node->marks & MARK_SYSTEM ? 0 : LAYER_BIT(LAYER_FIRM)), NULL);
	}
	if (shows_only_for_reading(way, node))
		way->writable = NULL;
	if (node->hides)
		set_hidden(way, node->hides, node);
	if (node->shows) {
		set_hidden(way, node->shows, NULL);
		way->read_rule = node->rules[ALLOW_READ] ?: node->rules[ALLOW_WRITE];
	}
	if (node->marks & MARK_SYSTEM) {
		way->system = node;
		way->denied = way->protected = NULL;
	}
	if (node->rules[DENY_WRITE])
		way->denied = node;
	if (node->marks & MARK_PROTECTED)
		way->protected = node;
	if (node->marks & MARK_LIFTED)
		way->protected = NULL;
	if (node->marks & MARK_CLAUDE_FOLDER && !way->protected && *path_below(path, node->path) &&
	    !claude_folder_is_harmless(path_below(path, node->path)))
		way->protected = node;
}

/* Few nodes lie on one way, so finding each from the last costs less than a stack that could hold any number. */
static struct way way_to(const struct file_plan *plan, const char *path)
{
	const struct file_node *last = nearest_holder(plan, count_up_to(plan, path), path);
	struct way way = { 0 };
	for (const struct file_node *passed = NULL, *node; passed != last; passed = node) {
		for (node = last; node_above(node) != passed;)
			node = node_above(node);
		pass_node(&way, node, path);
	}
	return way;
}

/* To mask a store of keys is to ask for it. Any other rule that hides the file wins. */
static bool is_masked(const struct file_plan *plan, const struct file_node *node)
{
	const struct file_rule *rule = node->rules[DENY_READ];
	if (!rule || rule->layer != LAYER_MASKED || !rule->stand_in)
		return false;
	struct way way = way_to(plan, node->path);
	set_hidden(&way, LAYER_BIT(LAYER_KEYS) | LAYER_BIT(LAYER_MASKED), NULL);
	return !nearest_hiding(&way);
}

static const struct file_rule *denying_pattern(const struct file_plan *plan, const struct way *way, const char *path)
{
	const struct file_pattern *pattern;
	glob_sketch sketch = SLIST_EMPTY(&plan->patterns) ? 0 : glob_sketch_of(path);
	SLIST_FOREACH(pattern, &plan->patterns, link)
		if (pattern->rule->list == DENY_WRITE && glob_may_cover(pattern->rule->glob, sketch) &&
		    (!way->system || path_is_within(pattern->folder, way->system->path)) &&
		    path_is_within(path, pattern->folder) &&
		    glob_covers(pattern->rule->glob, path_below(path, pattern->folder)))
			return pattern->rule;
	return NULL;
}

struct file_verdict file_plan_judge(const struct file_plan *plan, const char *path)
{
	struct way way = way_to(plan, path);
	const struct file_node *hidden = nearest_hiding(&way);
	const struct file_rule *read = hidden ? hidden->rules[DENY_READ] : way.read_rule;
	if (hidden)
		return (struct file_verdict){ ACCESS_HIDDEN, REASON_HIDDEN, read, read, hidden };
	const struct file_rule *denial = way.denied ? way.denied->rules[DENY_WRITE] : denying_pattern(plan, &way, path);
	if (denial)
		return (struct file_verdict){ ACCESS_READ_ONLY, REASON_RULE, denial, read, way.denied };
	if (way.protected)
		return (struct file_verdict){ ACCESS_READ_ONLY, REASON_PROTECTED, NULL, read, way.protected };
	if (way.writable)
		return (struct file_verdict){ ACCESS_WRITABLE, REASON_RULE, way.writable->rules[ALLOW_WRITE], read,
			                      way.writable };
	if (plan->learning)
		return (struct file_verdict){ ACCESS_WRITABLE, REASON_LEARNED, NULL, read };
	return (struct file_verdict){ ACCESS_READ_ONLY, REASON_NO_RULE, NULL, read };
}

bool file_plan_grants_writing(const struct file_plan *plan, const char *path)
{
	const struct file_node *writable = way_to(plan, path).writable;
	return writable && writable->rules[ALLOW_WRITE]->origin != FROM_SYSTEM;
}

const char *file_verdict_rule_text(const struct file_verdict *verdict)
{
	return verdict->reason == REASON_HOLDS_DENIED ? verdict->node->path : verdict->rule ? verdict->rule->text : "";
}

bool file_plan_guards(const struct file_plan *plan, const struct file_node *node)
{
	if (node->marks & MARK_DENIED_LINK)
		return true;
	return denies(node) && file_plan_judge(plan, node->path).access != ACCESS_WRITABLE;
}
