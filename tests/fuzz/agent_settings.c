/* A project's settings under `jaild agent`, before the user has trusted anything. */
#include "agents/claude/own_commands.h"
#include "policy/document.h"
#include "policy/settings/anchor.h"
#include "policy/settings/load.h"
#include "tests/fuzz/fuzz.h"

#include <ifaddrs.h>

#define FILE_PATH "/none/work/.claude/settings.json"

static const struct file_places places = { "/none/work", "/none/home", "/none/home/.claude" };

/* In place of libc's, which would open a socket to ask the kernel. */
int getifaddrs(struct ifaddrs **ifap)
{
	return -1;
}

static void require_nothing_beyond_the_default(const struct settings *settings, const struct file_rules *rules)
{
	const struct policy *policy = &settings->policy;
	for (size_t i = 0; i < policy->allow.count; i++) {
		const struct rule *rule = &policy->allow.entries[i].rule;
		REQUIRE(rule->kind == RULE_NAME || rule->kind == RULE_BELOW || rule->kind == RULE_NETWORK ||
		        (rule->kind == RULE_LOCALHOST && rule->low == rule->high));
	}
	REQUIRE(!policy->quiet.count && !settings->publications.count && !settings->names_upstream);
	REQUIRE(!settings->runs_commands_unasked && !settings->secrets.count && !settings->extra_roots);
	REQUIRE(!rules->protects_no_names && !rules->may_write_git_config && !rules->shows_keys);
	for (const struct file_rule *rule = STAILQ_FIRST(&rules->all); rule; rule = STAILQ_NEXT(rule, link))
		if (rule->file && file_list_allows(rule->list))
			REQUIRE(rule->list == ALLOW_READ && rule->layer == LAYER_PROJECT);
}

static size_t count_own_commands(json_t *root, bool is_trusted)
{
	static struct sources sources = { "/none/work", .count = 1 };
	sources.items[0] = (struct source){ SOURCE_PROJECT, FILE_PATH, root, is_trusted };
	json_auto_t *commands = own_commands_find(&sources);
	return json_array_size(json_object_get(commands, "lines")) +
	       json_array_size(json_object_get(commands, "programs"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fault fault = { 0 };
	json_auto_t *root = document_parse((struct bytes){ data, size }, &fault);
	if (!root)
		return 0;
	struct trust trust = { 0 };
	struct settings settings = { .trust = &trust };
	struct file_rules rules = { 0 };
	file_rules_init(&rules, &places, &settings.warnings);
	REQUIRE(settings_add_file(&settings, FILE_PATH, json_incref(root), SOURCE_PROJECT, false, &fault) == 0);
	if (settings_read_network(&settings, &fault) == 0 && settings_read_files(&settings, &rules, &fault) == 0) {
		require_nothing_beyond_the_default(&settings, &rules);
		REQUIRE(!json_object_get(json_object_get(root, "env"), "LD_PRELOAD") || trust.request_count);
	} else {
		REQUIRE(fault.cause[0]);
	}
	REQUIRE(count_own_commands(root, false) == 0);
	count_own_commands(root, true);
	REQUIRE(anchor_permissions(root, "/none/a*b") == 0);
	file_rules_free(&rules);
	settings_free(&settings);
	json_decref(trust.requests);
	return 0;
}
