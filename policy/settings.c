#include "policy/settings.h"

#include "policy/lookalike.h"
#include "policy/shadowing.h"

#include <string.h>

/* A path may hold any character, so a slip in one is no error. But the rule would then cover nothing. */
void settings_warn_of_odd_path(struct settings *settings, struct bytes rule)
{
	struct bytes path = bytes_trim(rule);
	if (!bytes_drop_prefix_any_case(&path, "unix:"))
		return;
	const char *oddity = lookalike_in(path);
	if (!oddity && memmem(path.at, path.len, "/$", strlen("/$")))
		oddity = "a $ that is not at its start";
	if (oddity)
		warnings_add(&settings->warnings, "the path %.*s holds %s, which is taken as part of a file's name",
		             BYTES_ARGS(path), oddity);
}

static int add_plain_rule(struct settings *settings, struct ruleset *set, struct bytes rule, struct fault *fault)
{
	int result = policy_add(set, rule, fault);
	if (result == 0)
		settings_warn_of_odd_path(settings, rule);
	return result;
}

int settings_allow(struct settings *settings, struct bytes rule, struct fault *fault)
{
	return add_plain_rule(settings, &settings->policy.allow, rule, fault);
}

int settings_deny(struct settings *settings, struct bytes rule, struct fault *fault)
{
	return add_plain_rule(settings, &settings->policy.deny, rule, fault);
}

int settings_deny_quietly(struct settings *settings, struct bytes rule, struct fault *fault)
{
	const struct ruleset *all = &settings->policy.deny;
	return settings_deny(settings, rule, fault)
	               ?: ruleset_add(&settings->policy.quiet, &all->entries[all->count - 1].rule, fault);
}

int settings_add_request_rule(struct ruleset *set, struct bytes rule, struct fault *fault)
{
	struct rule parsed;
	struct rule_strings strings;
	return rule_parse_request(rule, &parsed, &strings, fault) ?: ruleset_add(set, &parsed, fault);
}

int settings_publish(struct settings *settings, struct bytes text, struct fault *fault)
{
	int result = publications_add(&settings->publications, text, fault);
	return result < 0 ? lookalike_refuse(text, fault) ?: result : 0;
}

void settings_seal(struct settings *settings)
{
	policy_seal(&settings->policy);
	ruleset_seal(&settings->upstream.bypass);
	ruleset_seal(&settings->denied_resolved);
	ruleset_seal(&settings->secrets.unopened);
	settings->policy.is_managed = settings->managed.is_set;
	managed_domains_enforce(&settings->managed, &settings->policy.allow, &settings->warnings);
	shadowing_warn(&settings->policy.allow, &settings->denied_resolved, &settings->warnings);
}

void settings_forget_files(struct settings *settings)
{
	for (struct settings_file *file; (file = settings->files);) {
		settings->files = file->next;
		json_decref(file->root);
		free(file);
	}
}

void settings_free(struct settings *settings)
{
	settings_forget_files(settings);
	json_decref(settings->entries_with_variables);
	json_decref(settings->extra_roots);
	secrets_free(&settings->secrets);
	policy_free(&settings->policy);
	ruleset_free(&settings->upstream.bypass);
	ruleset_free(&settings->managed.listed);
	ruleset_free(&settings->denied_resolved);
	warnings_free(&settings->warnings);
}
