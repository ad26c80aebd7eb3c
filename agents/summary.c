#include "agents/summary.h"

#include "jaild/report/say.h"
#include "policy/describe.h"
#include "policy/saved_rules.h"

#include <stdio.h>
#include <string.h>

#define SAVED "your saved rules"

enum {
	LIST_BYTES = 500, /* after which a list goes on in a new line */
};

const struct settings_file agent_table_source = { .is_trusted = true };

struct rule_list {
	FILE *out;
	const char *verb, *source;
	char text[LIST_BYTES + RULE_TEXT_MAX + sizeof(", ")];
};

#define PUT_LINE(out, ...) fputs(say_format((char[SAY_LINE_MAX]){ "" }, __VA_ARGS__), out)

static void list_flush(struct rule_list *list)
{
	if (list->text[0])
		PUT_LINE(list->out, "  %s %s (from %s)", list->verb, list->text, list->source);
	list->text[0] = '\0';
}

static void list_add(struct rule_list *list, const char *rule)
{
	size_t used = strlen(list->text);
	if (snprintf(list->text + used, sizeof(list->text) - used, "%s%s", used ? ", " : "", rule) + used > LIST_BYTES)
		list_flush(list);
}

static void print_destinations(FILE *out, const struct policy *policy, bool allows, const struct settings_file *file,
                               const char *source)
{
	const struct ruleset *set = allows ? &policy->allow : &policy->deny;
	struct rule_list list = { out, allows ? "allow" : "deny", source };
	struct rule_list quiet = { out, "deny-quietly", list.source };
	for (const struct ruleset_entry *entry = set->entries; entry && entry < set->entries + set->count; entry++)
		if (entry->rule.file == file)
			list_add(!allows && ruleset_has(&policy->quiet, &entry->rule) ? &quiet : &list,
			         entry->rule.text);
	list_flush(&list);
	list_flush(&quiet);
}

static void print_network(FILE *out, const struct policy *policy, const struct settings_file *file, const char *source)
{
	print_destinations(out, policy, true, file, source);
	print_destinations(out, policy, false, file, source);
}

static void print_secrets(FILE *out, const struct secrets *secrets)
{
	json_auto_t *list = describe_secrets(secrets);
	for (size_t i = 0; i < json_array_size(list); i++)
		PUT_LINE(out, "  secret %s (commands hold a stand-in)", json_string_value(json_array_get(list, i)));
}

static void print_files(FILE *out, const struct file_rules *rules, enum file_origin origin,
                        const struct settings_file *file, const char *source)
{
	for (enum file_list kind = 0; kind < FILE_LISTS; kind++) {
		struct rule_list list = { out, file_list_flags[kind], source };
		const struct file_rule *rule;
		STAILQ_FOREACH(rule, &rules->all, link)
			if (rule->list == kind && rule->origin == origin && rule->file == file && !rule->asks_to_write)
				list_add(&list, rule->text);
		list_flush(&list);
	}
}

static void print_rules(FILE *out, const struct options *options)
{
	const struct policy *policy = &options->settings.policy;
	const struct file_rules *files = &options->files.rules;
	if (!policy->allow.count)
		PUT_LINE(out, "  no destination is allowed yet");
	print_network(out, policy, &agent_table_source, "what the agent needs");
	for (const struct settings_file *file = options->settings.files; file; file = file->next)
		print_network(out, policy, file, file->path);
	print_network(out, policy, &saved_rules_source, SAVED);
	print_network(out, policy, NULL, "jaild's options and variables");
	print_secrets(out, &options->settings.secrets);
	if (options->settings.checks_tls_names)
		PUT_LINE(out, "  check-tls-name");
	if (options->name_checking == NAME_CHECKING_OFF)
		PUT_LINE(out, "  no-check-tls-name");
	for (const struct settings_file *file = options->settings.files; file; file = file->next)
		print_files(out, files, FROM_SETTINGS, file, file->path);
	print_files(out, files, FROM_SETTINGS, NULL, "claude's arguments");
	print_files(out, files, FROM_FLAG, &saved_rules_source, SAVED);
	print_files(out, files, FROM_FLAG, NULL, "jaild's options");
	print_files(out, files, FROM_DEFAULT, NULL, "jaild's defaults");
	for (size_t i = 0; i < options->settings.publications.count; i++)
		PUT_LINE(out, "  publish %s%s",
		         publication_format(&options->settings.publications.items[i],
		                            (char[PUBLICATION_TEXT_MAX]){ "" }),
		         options->settings.publications.items[i].is_saved ? " (from " SAVED ")" : "");
}

char *agent_summary_make(const struct options *options, const char *what_runs)
{
	const struct warnings *warnings = &options->settings.warnings;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	for (size_t i = 0; i < warnings->count; i++)
		PUT_LINE(out, "%s", warnings->texts[i]);
	if (warnings->left_out)
		PUT_LINE(out, "and %zu more such warning%s", warnings->left_out, warnings->left_out == 1 ? "" : "s");
	if (!options->quiet) {
		PUT_LINE(out, "%s in the jail %s; to follow them: jaild watch %s", what_runs, options->name,
		         options->name);
		print_rules(out, options);
	}
	fclose(out);
	return text;
}
