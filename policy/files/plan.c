#include "policy/files/plan.h"

#include "common/path.h"

#include <errno.h>
#include <string.h>

enum {
	PATH_DEPTH_MAX = PATH_MAX / 2, /* the root, and a slash and a letter for each name */
};

static const unsigned ALL_THAT_CAN_BE_SHOWN = ~LAYER_BIT(LAYER_STATE);

static void note_layers(struct file_node *node)
{
	const struct file_rule *hiding = node->rules[DENY_READ], *showing = node->rules[ALLOW_READ];
	node->hides = hiding ? LAYER_BIT(hiding->layer) : 0;
	node->shows = !showing ? 0 : showing->layer == LAYER_GIVEN ? ALL_THAT_CAN_BE_SHOWN : LAYER_BIT(showing->layer);
	/* Whoever asks on the command line to write to a store of keys means to use it. */
	if (node->marks & MARK_LIFTED && node->rules[ALLOW_WRITE] && node->rules[ALLOW_WRITE]->origin == FROM_FLAG)
		node->shows |= LAYER_BIT(LAYER_KEYS);
}

void file_plan_add(struct file_plan *plan, const struct file_node *node)
{
	if (plan->added == FILE_NODES_MAX)
		plan->error = E2BIG;
	if (plan->error)
		return;
	if (plan->added == plan->room) {
		struct file_node *grown = reallocarray(plan->nodes, 2 * plan->room + 64, sizeof(*grown));
		plan->nodes = grown ?: plan->nodes;
		plan->room = grown ? 2 * plan->room + 64 : plan->room;
	}
	char *path = plan->added < plan->room ? strdup(node->path) : NULL;
	if (!path) {
		plan->error = ENOMEM;
		return;
	}
	plan->nodes[plan->added] = *node;
	plan->nodes[plan->added].path = path;
	note_layers(&plan->nodes[plan->added++]);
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
	struct file_pattern *pattern = malloc(sizeof(*pattern) + strlen(folder) + 1);
	if (!pattern) {
		plan->error = ENOMEM;
		return;
	}
	pattern->rule = rule;
	memcpy(pattern->folder, folder, strlen(folder) + 1);
	SLIST_INSERT_HEAD(&plan->patterns, pattern, link);
}

static int compare_nodes(const void *a, const void *b)
{
	return path_compare(((const struct file_node *)a)->path, ((const struct file_node *)b)->path);
}

static void merge(struct file_node *kept, struct file_node *twin)
{
	kept->marks |= twin->marks;
	kept->hides |= twin->hides;
	kept->shows |= twin->shows;
	for (size_t list = 0; list < FILE_LISTS; list++)
		if (!kept->rules[list] || (twin->rules[list] && twin->rules[list]->origin < kept->rules[list]->origin))
			kept->rules[list] = twin->rules[list];
	free(twin->path);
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

void file_plan_seal(struct file_plan *plan)
{
	if (plan->added == plan->count)
		return;
	qsort(plan->nodes, plan->added, sizeof(plan->nodes[0]), compare_nodes);
	plan->count = 0;
	for (size_t i = 0; i < plan->added; i++) {
		if (plan->count && strcmp(plan->nodes[plan->count - 1].path, plan->nodes[i].path) == 0)
			merge(&plan->nodes[plan->count - 1], &plan->nodes[i]);
		else
			plan->nodes[plan->count++] = plan->nodes[i];
	}
	plan->added = plan->count;
	link_upwards(plan);
}

void file_plan_free(struct file_plan *plan)
{
	for (size_t i = 0; i < plan->added; i++)
		free(plan->nodes[i].path);
	free(plan->nodes);
	for (struct file_pattern *pattern; (pattern = SLIST_FIRST(&plan->patterns));) {
		SLIST_REMOVE_HEAD(&plan->patterns, link);
		free(pattern);
	}
	*plan = (struct file_plan){ 0 };
}

/* The number of nodes that come no later than the path. */
static size_t count_up_to(const struct file_plan *plan, const char *path)
{
	size_t low = 0, high = plan->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (path_compare(path, plan->nodes[middle].path) < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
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
static void pass_node(struct way *way, const struct file_node *node)
{
	if (node->rules[ALLOW_WRITE]) {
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
}

static struct way way_to(const struct file_plan *plan, const char *path)
{
	const struct file_node *holders[PATH_DEPTH_MAX], *node = nearest_holder(plan, count_up_to(plan, path), path);
	size_t count = 0;
	for (; node; node = node_above(node))
		holders[count++] = node;
	struct way way = { 0 };
	while (count > 0)
		pass_node(&way, holders[--count]);
	return way;
}

static const struct file_rule *denying_pattern(const struct file_plan *plan, const struct way *way, const char *path)
{
	const struct file_pattern *pattern;
	SLIST_FOREACH(pattern, &plan->patterns, link)
		if ((!way->system || path_is_within(pattern->folder, way->system->path)) &&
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
	bool denies = node->rules[DENY_WRITE] || node->rules[DENY_READ] || node->marks & MARK_PROTECTED;
	return denies && file_plan_judge(plan, node->path).access != ACCESS_WRITABLE;
}
