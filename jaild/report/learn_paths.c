#include "jaild/report/learn_paths.h"

#include "common/bytes.h"
#include "common/path.h"
#include "common/text.h"
#include "policy/files/advice.h"
#include "policy/files/protected.h"
#include "policy/settings/load.h"

#include <search.h>
#include <stdio.h>
#include <string.h>

enum {
	ENTRY_OVERHEAD = 64, /* the bytes around a path in the file */
	LEARNED_BYTES_MAX = SETTINGS_FILE_MAX / 2,
};

/* The bytes that it takes in the file, or 0 if it is not UTF-8. */
static size_t size_in_file(const char *path)
{
	json_t *text = json_string(path);
	size_t size = text ? json_dumpb(text, NULL, 0, JSON_ENCODE_ANY | JSON_ENSURE_ASCII) + ENTRY_OVERHEAD : 0;
	json_decref(text);
	return size;
}

/* The index of the first path that does not come before this one. */
static size_t index_for(const struct learn_paths *learn, const char *path)
{
	return COUNT_WHILE(i, learn->count, path_compare(learn->paths[i], path) < 0);
}

static size_t count_within(const struct learn_paths *learn, const char *folder)
{
	size_t first = index_for(learn, folder), end = first;
	while (end < learn->count && path_is_within(learn->paths[end], folder))
		end++;
	return end - first;
}

static bool is_covered(const struct learn_paths *learn, const char *path)
{
	size_t at = index_for(learn, path);
	return (at < learn->count && strcmp(learn->paths[at], path) == 0) ||
	       (at > 0 && path_is_within(path, learn->paths[at - 1]));
}

/* Puts it in place of the paths below it. Returns false if the file would then be too large to load. */
static bool insert(struct learn_paths *learn, const char *path)
{
	size_t at = index_for(learn, path), replaced = count_within(learn, path);
	size_t count = learn->count - replaced + 1, bytes = learn->bytes + size_in_file(path);
	for (size_t i = at; i < at + replaced; i++)
		bytes -= size_in_file(learn->paths[i]);
	bool fits = count <= LEARNED_PATHS_MAX && count + learn->given->count <= FILE_RULES_MAX &&
	            bytes <= LEARNED_BYTES_MAX;
	char *copy = fits ? strdup(path) : NULL;
	if (!copy)
		return false;
	for (size_t i = at; i < at + replaced; i++)
		free(learn->paths[i]);
	memmove(&learn->paths[at + 1], &learn->paths[at + replaced], (count - at - 1) * sizeof(learn->paths[0]));
	learn->paths[at] = copy;
	learn->count = count;
	learn->bytes = bytes;
	return true;
}

/* Makes room: puts the nearest folder above the path that holds many others in their place, if advice may name it. */
static bool fold(struct learn_paths *learn, const char *path)
{
	char folder[PATH_MAX];
	for (path_parent(path, folder); folder[1]; path_parent(folder, folder))
		if (count_within(learn, folder) >= FOLDED_PATHS_MIN)
			return advice_may_name(learn->given->places.home, folder) && insert(learn, folder);
	return false;
}

static size_t count_siblings(const struct learn_paths *learn, const char *folder)
{
	size_t count = 0;
	for (size_t i = index_for(learn, folder); i < learn->count && path_is_within(learn->paths[i], folder); i++)
		count += !strchr(path_below(learn->paths[i], folder), '/');
	return count;
}

static bool lies_in_random_folder(const struct learn_paths *learn, const char *path)
{
	char folder[PATH_MAX];
	for (path_join(path, "", folder); folder[1]; path_parent(folder, folder))
		if (tfind(folder, &learn->unnamed, text_compare) && advice_is_random(folder))
			return true;
	return false;
}

/* A rule lets the missing folders above its path be made, so those that had no rule of their own lack none now. */
static void forget_unnamed_above(struct learn_paths *learn, const char *path, size_t *missed)
{
	char folder[PATH_MAX];
	for (path_parent(path, folder); folder[1]; path_parent(folder, folder)) {
		char **found = tfind(folder, &learn->unnamed, text_compare);
		if (!found)
			continue;
		AUTO_FREE char *text = *found;
		tdelete(text, &learn->unnamed, text_compare);
		learn->unnamed_count--;
		--*missed;
	}
}

static void note_unnamed(struct learn_paths *learn, const char *path)
{
	const char *home = learn->given->places.home;
	if (learn->unnamed_count == UNNAMED_PATHS_MAX || (home && path_is_within(home, path)) ||
	    tfind(path, &learn->unnamed, text_compare))
		return;
	char *copy = strdup(path);
	if (copy && tsearch(copy, &learn->unnamed, text_compare))
		learn->unnamed_count++;
	else
		free(copy);
}

static bool add(struct learn_paths *learn, const char *path)
{
	if (path[0] != '/' || strlen(path) >= PATH_MAX || protected_is_unfit_for_rule(path))
		return false;
	if (is_covered(learn, path))
		return true;
	if (!size_in_file(path) || lies_in_random_folder(learn, path))
		return false;
	char folder[PATH_MAX];
	path_parent(path, folder);
	if (count_siblings(learn, folder) >= FOLDED_PATHS_MIN && advice_may_name(learn->given->places.home, folder))
		return insert(learn, folder);
	return insert(learn, path) || fold(learn, path);
}

void learn_paths_add(struct learn_paths *learn, const struct event *event, size_t *missed)
{
	if (learn->given && add(learn, event->to_allow)) {
		forget_unnamed_above(learn, event->to_allow, missed);
		return;
	}
	++*missed;
	if (learn->given && !event->to_allow[0])
		note_unnamed(learn, event->subject);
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

/* With no hosts they are hidden, and unlike entries of denyRead they stay so whatever allowRead has. */
static json_t *masked_files_of(const struct file_rules *given)
{
	json_auto_t *paths = json_array();
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &given->all, link)
		if (rule->layer == LAYER_MASKED)
			put_path(paths, &given->places, rule->text, rule->glob);
	json_t *entries = json_array_size(paths) ? json_array() : NULL, *path;
	size_t index;
	json_array_foreach(paths, index, path)
		json_array_append_new(entries,
		                      json_pack("{s:O, s:O*, s:s}", "path", json_object_get(path, "path") ?: path,
		                                "literal", json_object_get(path, "literal"), "mode", "mask"));
	return entries;
}

static json_t *credentials_of(const struct file_rules *given)
{
	json_t *variables = json_copy(given->masked_variables) ?: given->hidden_variable_count ? json_array() : NULL;
	for (size_t i = 0; i < given->hidden_variable_count; i++)
		json_array_append_new(variables,
		                      json_pack("{s:s, s:s}", "name", given->hidden_variables[i], "mode", "deny"));
	return json_pack("{s:o*, s:o*, s:s*}", "files", masked_files_of(given), "envVars", variables, "preset",
	                 given->shows_keys ? "none" : NULL);
}

/* In this shape the list names every writable folder, so jaild's own defaults go in too. */
static bool is_to_be_written(const struct file_rule *rule)
{
	if (file_list_allows(rule->list) && rule->layer != LAYER_GIVEN) /* in a file it would undo every layer */
		return false;
	if (rule->layer == LAYER_MASKED)
		return false;
	return rule->origin < FROM_DEFAULT || (rule->origin == FROM_DEFAULT && rule->list == ALLOW_WRITE);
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
	for (size_t i = 0; i < learn->count; i++)
		result |= put_path(lists[ALLOW_WRITE], &given->places, learn->paths[i], false);
	size_t count = 0;
	for (size_t list = 0; list < FILE_LISTS; list++)
		count += json_array_size(lists[list]);
	if (given->may_write_git_config)
		result |= json_object_set_new(section, "allowGitConfig", json_true());
	json_auto_t *credentials = credentials_of(given);
	if (!credentials || json_object_size(credentials))
		result |= json_object_set(root, "credentials", credentials);
	return result == 0 && count <= FILE_RULES_MAX;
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
