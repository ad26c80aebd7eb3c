/*
 * A config is compared key by key. Where the values of a key differ in any way, each of the old ones must be one that
 * may be dropped and each of the new ones one that may be stored, so that none comes into force by losing a rival. All
 * other entries must keep their order, on which it depends whether they or an included file win.
 */
#include "policy/files/git/change.h"

#include "common/path.h"
#include "common/util.h"
#include "policy/files/git/keys.h"
#include "policy/files/git/todo.h"

#include <stdio.h>
#include <string.h>

enum {
	ENTRIES_MAX = 50000,
	CHANGED_ENTRIES_MAX = 256, /* git changes one key or one section at a time */
};

struct version {
	struct git_entries entries; /* in the order of the file */
	struct git_entry **by_key;
	bool *is_changed;
};

static void free_version(struct version *version)
{
	for (size_t i = 0; i < version->entries.count; i++)
		free((char *)version->entries.at[i].key);
	free(version->entries.at);
	free(version->by_key);
	free(version->is_changed);
}

static int compare_entries(const void *a, const void *b)
{
	const struct git_entry *first = *(struct git_entry *const *)a, *second = *(struct git_entry *const *)b;
	return strcmp(first->key, second->key) ?: (first > second) - (first < second);
}

/* A long header is part of each key below it, so the copies can be far larger than the text. */
static bool count_entries(struct bytes text, size_t *count)
{
	struct git_config config = { text };
	size_t size = 0;
	for (struct git_entry entry; *count <= ENTRIES_MAX && git_config_next(&config, &entry); ++*count)
		size += strlen(entry.key);
	return !config.is_invalid && *count <= ENTRIES_MAX && size <= GIT_TEXT_MAX;
}

static bool read_version(struct bytes text, struct version *out)
{
	size_t count = 0;
	if (!count_entries(text, &count) || !(out->entries.at = calloc(count + 1, sizeof(struct git_entry))) ||
	    !(out->by_key = calloc(count + 1, sizeof(struct git_entry *))) ||
	    !(out->is_changed = calloc(count + 1, sizeof(bool))))
		return false;
	struct git_config config = { text };
	for (struct git_entry entry; out->entries.count < count; out->entries.count++) {
		char *copy;
		if (!git_config_next(&config, &entry) ||
		    asprintf(&copy, "%s%c%s", entry.key, '\0', entry.value ?: "") < 0)
			return false;
		struct git_entry *kept = out->by_key[out->entries.count] = &out->entries.at[out->entries.count];
		*kept = (struct git_entry){ copy, entry.value ? copy + strlen(copy) + 1 : NULL, entry.doubtful };
	}
	qsort(out->by_key, count, sizeof(struct git_entry *), compare_entries);
	return true;
}

static size_t count_of_key(struct git_entry *const *entries, const char *key)
{
	size_t count = 0;
	while (entries[count] && strcmp(entries[count]->key, key) == 0)
		count++;
	return count;
}

/* Returns how many entries it has marked. */
static size_t mark_changes(struct version *before, struct version *after)
{
	size_t marked = 0;
	for (struct git_entry **old = before->by_key, **now = after->by_key; *old || *now;) {
		const char *key = !*now || (*old && strcmp((*old)->key, (*now)->key) < 0) ? (*old)->key : (*now)->key;
		size_t old_count = count_of_key(old, key), new_count = count_of_key(now, key);
		bool differs = old_count != new_count;
		for (size_t i = 0; !differs && i < old_count; i++)
			differs = !git_values_equal(old[i], now[i]);
		marked += differs ? old_count + new_count : 0;
		while (old_count--)
			before->is_changed[*old++ - before->entries.at] = differs;
		while (new_count--)
			after->is_changed[*now++ - after->entries.at] = differs;
	}
	return marked;
}

/* Returns the key that makes the change risky, or NULL. */
static const char *find_culprit(const struct git_edit *edit, const struct version *before, const struct version *after)
{
	for (size_t i = 0; i < edit->after.count; i++)
		if (after->is_changed[i] && !git_key_may_store(edit, &edit->after.at[i]))
			return edit->after.at[i].key;
	for (size_t old = 0, now = 0; old < edit->before.count; old++) {
		const struct git_entry *entry = &edit->before.at[old];
		while (now < edit->after.count && after->is_changed[now])
			now++;
		if (before->is_changed[old]
		            ? !git_key_may_drop(edit, entry)
		            : now == edit->after.count || strcmp(entry->key, edit->after.at[now++].key) != 0)
			return entry->key;
	}
	return NULL;
}

static bool only_ends_file_mode(const struct version *version, bool is_new)
{
	bool is_false = false;
	for (size_t i = 0; i < version->entries.count; i++) {
		const struct git_entry *entry = &version->entries.at[i];
		if (version->is_changed[i] && !git_key_is(entry->key, "core.filemode"))
			return false;
		if (version->is_changed[i])
			is_false = entry->value && strcmp(entry->value, "false") == 0;
	}
	return is_false == is_new;
}

static enum git_change risky(struct bytes cause, char culprit[GIT_CULPRIT_MAX])
{
	snprintf(culprit, GIT_CULPRIT_MAX, "%.*s", BYTES_ARGS(bytes_trim(cause)));
	return GIT_CHANGE_RISKY;
}

static enum git_change judge_config(const struct file_plan *plan, const char *path, struct bytes old, struct bytes now,
                                    char culprit[GIT_CULPRIT_MAX])
{
	__attribute__((cleanup(free_version))) struct version before = { 0 }, after = { 0 };
	if (!read_version(old, &before) || !read_version(now, &after))
		return risky(bytes_of("text that cannot be read"), culprit);
	if (mark_changes(&before, &after) > CHANGED_ENTRIES_MAX)
		return risky(bytes_of("too many keys at once"), culprit);
	char folder[PATH_MAX];
	struct git_edit edit = { plan, path, path_parent(path, folder), before.entries, after.entries };
	const char *key = find_culprit(&edit, &before, &after);
	if (key)
		return risky(bytes_of(key), culprit);
	bool is_only_file_mode = only_ends_file_mode(&before, false) && only_ends_file_mode(&after, true);
	return is_only_file_mode ? GIT_CHANGE_ONLY_FILE_MODE : GIT_CHANGE_HARMLESS;
}

enum git_change git_judge_change(const struct file_plan *plan, const char *path, struct bytes before,
                                 struct bytes after, char culprit[GIT_CULPRIT_MAX])
{
	const struct file_node *node = file_plan_find(plan, path);
	unsigned kind = node ? node->marks & (MARK_GIT_CONFIG | MARK_GIT_TODO | MARK_GIT_OPTIONS) : 0;
	struct bytes line;
	culprit[0] = '\0';
	if (kind == MARK_GIT_CONFIG)
		return judge_config(plan, path, before, after, culprit);
	if (kind == MARK_GIT_OPTIONS)
		return git_options_are_harmless(path, after) ? GIT_CHANGE_HARMLESS : risky(after, culprit);
	if (kind != MARK_GIT_TODO)
		return risky(bytes_of("a file of unknown kind"), culprit);
	return git_todo_adds_program(before, after, &line) ? risky(line, culprit) : GIT_CHANGE_HARMLESS;
}
