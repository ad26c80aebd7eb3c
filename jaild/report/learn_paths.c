#include "jaild/report/learn_paths.h"

#include "common/bytes.h"
#include "common/path.h"
#include "common/text.h"
#include "policy/files/protected.h"

#include <search.h>
#include <stdio.h>
#include <string.h>

static bool is_covered(const struct learn_paths *learn, const char *path)
{
	char folder[PATH_MAX];
	for (path_join(path, "", folder); !tfind(folder, &learn->seen, text_compare); path_parent(folder, folder))
		if (!folder[1])
			return false;
	return true;
}

bool learn_paths_add(struct learn_paths *learn, const char *path)
{
	if (path[0] != '/' || strlen(path) >= PATH_MAX || protected_is_by_name(path))
		return false;
	if (is_covered(learn, path))
		return true;
	json_t *as_text = json_string(path);
	json_decref(as_text);
	char **grown = as_text && learn->count < LEARNED_PATHS_MAX
	                       ? reallocarray(learn->paths, learn->count + 1, sizeof(*grown))
	                       : NULL;
	if (!grown)
		return false;
	learn->paths = grown;
	if (!(grown[learn->count] = strdup(path)))
		return false;
	return tsearch(grown[learn->count++], &learn->seen, text_compare) != NULL;
}

/* Relative to the working folder or the home, so that the file serves in another checkout too. */
static int put_path(json_t *list, const struct file_places *places, const char *path, bool is_pattern)
{
	bool is_in_work = places->work[1] && path_is_within(path, places->work);
	bool is_in_home = places->home && places->home[1] && path_is_within(path, places->home);
	const char *rest = path + strlen(is_in_work ? places->work : is_in_home ? places->home : "");
	json_t *text = json_sprintf("%s%s", is_in_work ? "." : is_in_home ? "~" : "", rest), *item;
	bool would_change =
	        glob_has_wildcard(rest) || strpbrk(rest, "{\\") || bytes_trim(bytes_of(rest)).len != strlen(rest);
	json_t *entry = !is_pattern && would_change ? json_pack("{s:o, s:b}", "path", text, "literal", true) : text;
	size_t index;
	json_array_foreach(list, index, item) {
		if (json_equal(item, entry)) {
			json_decref(entry);
			return 0;
		}
	}
	return json_array_append_new(list, entry);
}

static json_t *credentials_of(const struct file_rules *given)
{
	json_t *variables = given->hidden_variable_count ? json_array() : NULL;
	for (size_t i = 0; i < given->hidden_variable_count; i++)
		json_array_append_new(variables,
		                      json_pack("{s:s, s:s}", "name", given->hidden_variables[i], "mode", "deny"));
	return json_pack("{s:o*, s:s*}", "envVars", variables, "preset", given->shows_keys ? "none" : NULL);
}

/* In this shape the list names every writable folder, so jaild's own defaults go in too. */
static bool is_to_be_written(const struct file_rule *rule)
{
	if (file_list_allows(rule->list) && rule->layer != LAYER_GIVEN) /* in a file it would undo every layer */
		return false;
	return rule->origin < FROM_DEFAULT || (rule->origin == FROM_DEFAULT && rule->list == ALLOW_WRITE);
}

static int compare_paths(const void *a, const void *b)
{
	return path_compare(*(char *const *)a, *(char *const *)b);
}

bool learn_paths_put(struct learn_paths *learn, json_t *root)
{
	const struct file_rules *given = learn->given;
	if (!given)
		return true;
	json_t *section = json_object(), *lists[FILE_LISTS];
	int result = json_object_set_new(root, "filesystem", section);
	for (size_t list = 0; list < FILE_LISTS; list++)
		result |= json_object_set_new(section, file_list_keys[list], lists[list] = json_array());
	if (result < 0)
		return false;
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &given->all, link)
		if (is_to_be_written(rule))
			result |= put_path(lists[rule->list], &given->places, rule->text, rule->glob);
	if (learn->count)
		qsort(learn->paths, learn->count, sizeof(learn->paths[0]), compare_paths);
	const char *last = NULL;
	for (size_t i = 0; i < learn->count; i++)
		if (!last || !path_is_within(learn->paths[i], last))
			result |= put_path(lists[ALLOW_WRITE], &given->places, last = learn->paths[i], false);
	if (given->may_write_git_config)
		result |= json_object_set_new(section, "allowGitConfig", json_true());
	if (given->hidden_variable_count || given->shows_keys)
		result |= json_object_set_new(root, "credentials", credentials_of(given));
	return result == 0;
}

bool learn_paths_can_replace(const struct file_rules *given, const char *key, json_t *section)
{
	if (given && strcmp(key, "credentials") == 0) {
		json_t *kept = credentials_of(given);
		bool is_kept = json_equal(kept, section);
		json_decref(kept);
		return is_kept;
	}
	if (!given || strcmp(key, "filesystem") != 0 || !json_is_object(section))
		return false;
	size_t known = given->may_write_git_config && json_object_get(section, "allowGitConfig");
	for (size_t list = 0; list < FILE_LISTS; list++)
		known += json_is_array(json_object_get(section, file_list_keys[list]));
	return known == json_object_size(section);
}
