#include "policy/settings/load.h"

#include "common/fd.h"
#include "common/wipe.h"
#include "policy/document.h"
#include "policy/lookalike.h"
#include "policy/settings/keys.h"
#include "policy/settings/paths.h"

#include <errno.h>
#include <string.h>

json_t *settings_read(const char *path, struct fault *fault)
{
	AUTO_WIPE char *text = NULL;
	ssize_t length = file_read(path, SETTINGS_FILE_MAX, &text);
	json_t *root = NULL;
	if (length == -EFBIG)
		fault_set(fault, 0, NULL, "%s: the file is larger than the limit of %d MiB", path,
		          SETTINGS_FILE_MAX >> 20);
	else if (length == -ENOENT && lookalike_refuse(bytes_of(path), fault) < 0)
		fault_locate(fault, "no such file");
	else if (length < 0)
		fault_set(fault, (int)-length, strcmp(path, "-") == 0 ? "/dev/stdin" : NULL, "cannot read '%s'", path);
	else if (!(root = document_parse((struct bytes){ (const uint8_t *)text, (size_t)length }, fault)))
		fault_locate(fault, "%s", path);
	return root;
}

int settings_add_file(struct settings *settings, const char *path, json_t *root, enum source_kind kind, bool is_trusted,
                      struct fault *fault)
{
	struct settings_file *file = malloc(sizeof(*file) + strlen(path) + 1), **end = &settings->files;
	if (!file) {
		json_decref(root);
		return fault_no_memory(fault);
	}
	*file = (struct settings_file){ NULL, root, kind, is_trusted };
	memcpy(file->path, path, strlen(path) + 1);
	while (*end)
		end = &(*end)->next;
	*end = file;
	return 0;
}

static int read_part(struct settings *settings, const struct settings_file *file, enum part part,
                     struct file_rules *rules, struct fault *fault)
{
	struct reader reader = { settings, file, part, fault, .rules = rules };
	size_t first_warning = settings->warnings.count, first_rule = settings->policy.allow.count;
	if (part & (PART_FILES | PART_AGENT))
		paths_begin(&reader);
	int result = keys_read(&reader);
	ruleset_free(&reader.whole_hosts);
	if (result == 0 && reader.lists_all_hosts)
		result = managed_domains_add_file(&settings->managed, &settings->policy.allow, first_rule, fault);
	if (!file->path[0])
		return result;
	warnings_locate(&settings->warnings, first_warning, file->path);
	return result < 0 ? fault_locate(fault, "%s", file->path) : 0;
}

int settings_read_network(struct settings *settings, struct fault *fault)
{
	for (struct settings_file *file = settings->files; file; file = file->next) {
		if (!file->is_read && read_part(settings, file, PART_NETWORK, NULL, fault) < 0)
			return -EINVAL;
		file->is_read = true;
	}
	return 0;
}

static int read_all(struct settings *settings, enum part part, struct file_rules *rules, struct fault *fault)
{
	for (const struct settings_file *file = settings->files; file; file = file->next)
		if (read_part(settings, file, part, rules, fault) < 0)
			return -EINVAL;
	return 0;
}

int settings_read_files(struct settings *settings, struct file_rules *rules, struct fault *fault)
{
	rules->secrets = &settings->secrets;
	return read_all(settings, PART_FILES, rules, fault)
	               ?: settings->trust ? read_all(settings, PART_AGENT, rules, fault)
	                                  : 0;
}

int settings_mask_variables(struct settings *settings, struct fault *fault)
{
	struct file_rules rules = { 0 };
	file_rules_init(&rules, &(struct file_places){ 0 }, &settings->warnings);
	int result = read_all(settings, PART_MASKED_VARIABLES, &rules, fault);
	for (size_t i = 0; i < rules.hidden_variable_count; i++)
		unsetenv(rules.hidden_variables[i]);
	file_rules_free(&rules);
	return result;
}

static int take_named(struct settings *settings, const char *path, json_t *root, struct fault *fault)
{
	if (!root || settings_add_file(settings, path, root, SOURCE_NAMED, true, fault) < 0)
		return -EINVAL;
	return settings_read_network(settings, fault);
}

int settings_load(struct settings *settings, const char *path, struct fault *fault)
{
	return take_named(settings, path, settings_read(path, fault), fault);
}

int settings_parse(struct settings *settings, struct bytes json, struct fault *fault)
{
	return take_named(settings, "", document_parse(json, fault), fault);
}
