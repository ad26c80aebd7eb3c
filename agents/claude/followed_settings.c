#include "agents/claude/followed_settings.h"

#include "common/path.h"
#include "policy/settings/load.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <time.h>

enum {
	SETTLING_SECONDS = 2, /* two writes within one tick of a file system's clock leave the same times */
};

static int follow(struct followed_settings *followed, const struct source *source, struct fault *fault)
{
	for (size_t i = 0; i < followed->count; i++)
		if (strcmp(followed->files[i].source.path, source->path) == 0)
			return 0;
	if (followed->count == COUNT(followed->files))
		return fault_set(fault, 0, NULL, "more than %d settings files", SOURCES_MAX);
	struct source copy = { source->kind, strdup(source->path), json_incref(source->root), source->is_trusted };
	if (!copy.path)
		return fault_no_memory(fault);
	followed->files[followed->count++].source = copy;
	return 0;
}

/* False for a pipe, a text from the command line, or a name such as /dev/stdin that means another file later. */
static bool can_be_read_again(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && !path_is_within(path, "/dev/fd") &&
	       strcmp(path, "/dev/stdin") != 0 && !path_is_within(path, "/proc");
}

int followed_settings_start(struct followed_settings *followed, const struct sources *sources,
                            const struct file_rules *jails_rules, struct fault *fault)
{
	followed->jails_rules = jails_rules;
	int result = 0;
	for (const struct source *source = sources->items; source < sources->items + sources->count; source++)
		if (source_holds_rules(source) && can_be_read_again(source->path))
			result = result ?: follow(followed, source, fault);
	for (size_t i = 0; i < sources->absent_count; i++)
		result = result ?: follow(followed, &sources->absent[i], fault);
	return result;
}

static int follow_managed_parts(struct followed_settings *followed, struct fault *fault)
{
	glob_t parts = { 0 };
	int result = 0;
	glob(MANAGED_PARTS, 0, NULL, &parts);
	for (size_t i = 0; result == 0 && i < parts.gl_pathc; i++)
		result = follow(followed, &(struct source){ SOURCE_MANAGED, parts.gl_pathv[i], NULL, true }, fault);
	globfree(&parts);
	return result;
}

static int take_denials(const struct file_rules *present, const struct source *source, json_t *root,
                        const struct changes *jail, struct fault *fault)
{
	struct trust trust = { 0 };
	/* Read alone, a file could set its lists aside, although the other files have ruled that out at the start. */
	struct settings settings = { .trust = &trust, .keeps_file_lists = !present->protects_no_names };
	struct file_rules rules = { .shows_keys = present->shows_keys, .running = present };
	file_rules_init(&rules, &present->places, &settings.warnings);
	int result =
	        settings_add_file(&settings, source->path, json_incref(root), source->kind, source->is_trusted, fault);
	result = result ?: settings_read_network(&settings, fault) ?: settings_read_files(&settings, &rules, fault);
	result = result ?: agent_jail_deny(jail, &settings.policy.deny, &rules, fault);
	file_rules_free(&rules);
	settings_free(&settings);
	json_decref(trust.requests);
	return result;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
	       memcmp(&a->st_ctim, &b->st_ctim, sizeof(a->st_ctim)) == 0;
}

static int look(const struct file_rules *present, struct followed_file *file, const struct changes *jail,
                struct fault *fault)
{
	struct source *source = &file->source;
	struct stat now;
	int found = source_find_file(source->path, &now, fault);
	if (found <= 0 || is_same(&now, &file->seen) || source_is_blank(source->path))
		return found < 0 ? found : 0;
	bool has_settled = time(NULL) - now.st_ctime > SETTLING_SECONDS;
	json_auto_t *root = settings_read(source->path, fault);
	if (!root || (!json_equal(root, source->root) && take_denials(present, source, root, jail, fault) < 0))
		return -EINVAL;
	json_decref(source->root);
	source->root = json_incref(root);
	file->seen = has_settled ? now : (struct stat){ 0 };
	return 0;
}

int followed_settings_catch_up(struct followed_settings *followed, const struct changes *jail, struct fault *fault)
{
	int result = follow_managed_parts(followed, fault);
	for (size_t i = 0; result == 0 && i < followed->count; i++)
		result = look(followed->jails_rules, &followed->files[i], jail, fault);
	return result < 0 ? fault_locate(fault, "no command can run until the agent's settings are mended") : 0;
}
