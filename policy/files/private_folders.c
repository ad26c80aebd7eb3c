#include "policy/files/private_folders.h"

#include "common/path.h"
#include "common/util.h"
#include "policy/files/real_path.h"

#include <errno.h>
#include <string.h>

void private_folders_add(struct file_plan *plan, struct file_rules *rules, const struct private_folder *folder)
{
	struct private_folders *all = plan->private_folders;
	if (all->count == PRIVATE_FOLDERS_MAX)
		return;
	struct file_node node = { (char *)folder->path, real_path_type(folder->path), MARK_PRIVATE };
	if (folder->kind !=
	    PRIVATE_OVERLAY) /* it takes nothing from the host, so no rule for the host's folders counts */
		node.marks |= private_folders_find_holder(plan, folder->path) ? 0 : MARK_SYSTEM;
	else if (file_plan_judge(plan, folder->path).reason == REASON_PROTECTED) /* no change to it reaches the host */
		node.marks |= MARK_LIFTED;
	const struct file_rule *rule = file_plan_add_own(plan, rules, ALLOW_WRITE, FROM_SYSTEM, node);
	file_plan_seal(plan);
	if (rule)
		all->items[all->count++] = (struct private_folder){ rule->text, folder->kind, folder->not_cached };
}

void private_folders_set_variable(struct file_plan *plan, const char *name, const char *value, bool is_appended)
{
	struct private_folders *all = plan->private_folders;
	if (all->variable_count == PRIVATE_VARIABLES_MAX)
		return;
	struct private_variable *variable = &all->variables[all->variable_count++];
	*variable = (struct private_variable){ strdup(name), strdup(value), is_appended };
	if (!variable->name || !variable->value)
		plan->error = ENOMEM;
}

void private_folders_add_linked_store(struct file_plan *plan, const char *path)
{
	struct private_folders *all = plan->private_folders;
	if (all->linked_store_count < COUNT(all->linked_stores) &&
	    !(all->linked_stores[all->linked_store_count++] = strdup(path)))
		plan->error = ENOMEM;
}

void private_folders_free(struct private_folders *folders)
{
	for (size_t i = 0; i < folders->linked_store_count; i++)
		free(folders->linked_stores[i]);
	for (size_t i = 0; i < folders->variable_count; i++) {
		free(folders->variables[i].name);
		free(folders->variables[i].value);
	}
	free(folders->storage);
	free(folders->hosts_runtime);
	*folders = (struct private_folders){ 0 };
}

const struct file_node *private_folders_find_holder(const struct file_plan *plan, const char *path)
{
	char way[PATH_MAX];
	for (path_join(path, "", way); way[0] && way[1]; path_parent(way, way)) {
		const struct file_node *node = file_plan_find(plan, way);
		if (node && node->rules[ALLOW_WRITE])
			return node->marks & MARK_PRIVATE ? node : NULL;
	}
	return NULL;
}

bool private_folders_gives_way(const struct file_node *node, const struct file_rules *rules)
{
	if (!(node->marks & MARK_PRIVATE) || node->marks & MARK_SYSTEM)
		return false;
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &rules->all, link)
		if (rule->is_added && rule->list == ALLOW_WRITE && path_is_within(node->path, rule->text))
			return true;
	return false;
}
