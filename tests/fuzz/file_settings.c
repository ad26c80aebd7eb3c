/* File rules in settings. An input holds up to three files, between form feeds: any, a project's and the user's. */
#include "common/path.h"
#include "policy/document.h"
#include "policy/settings/load.h"
#include "tests/fuzz/fuzz.h"

static const char *const paths[] = { "a.json", "/none/project/.claude/settings.json",
	                             "/none/home/.claude/settings.json" };
static const struct file_places places = { "/none/work", "/none/home", "/none/home/.claude" };

static bool load(struct settings *settings, const char *path, struct bytes json)
{
	struct fault fault;
	json_t *root = document_parse(json, &fault);
	return root && settings_add_file(settings, path, root, SOURCE_NAMED, true, &fault) == 0;
}

static void require_sound_rule(const struct file_rule *rule)
{
	size_t length = strlen(rule->text);
	/* A rule of any other origin could lift a protection. */
	REQUIRE(rule->origin == FROM_SETTINGS || rule->layer == LAYER_OUTSIDE_WORK);
	REQUIRE(rule->text[0] == '/' && length < PATH_MAX && (length == 1 || rule->text[length - 1] != '/'));
	REQUIRE(!strstr(rule->text, "//") && !strstr(rule->text, "/./"));
	REQUIRE(!rule->glob == !rule->fixed);
	REQUIRE(rule->fixed < length);
	if (rule->glob && length - rule->fixed <= NAME_MAX) /* no pattern covers a name that no file can have */
		REQUIRE(glob_covers(rule->glob, rule->text + rule->fixed));
}

struct demands {
	size_t denials, variables;
	bool may_open;
};

static void count_demands(json_t *holder, bool is_projects, struct demands *demands)
{
	json_t *section = json_object_get(holder, "filesystem"), *credentials = json_object_get(holder, "credentials");
	bool disables = !is_projects && json_is_true(json_object_get(section, "disabled"));
	demands->may_open |= disables || (!is_projects && json_object_get(section, "default"));
	demands->variables += json_array_size(json_object_get(credentials, "envVars"));
	if (!disables)
		demands->denials += json_array_size(json_object_get(section, "denyRead")) +
		                    json_array_size(json_object_get(section, "denyWrite")) +
		                    json_array_size(json_object_get(credentials, "files"));
}

static void require_no_denial_to_be_lost(const struct file_rules *rules, const struct settings_file *files)
{
	struct demands demands = { 0 };
	for (const struct settings_file *file = files; file; file = file->next) {
		bool is_projects = strcmp(file->path, paths[1]) == 0;
		count_demands(file->root, is_projects, &demands);
		count_demands(json_object_get(file->root, "sandbox"), is_projects, &demands);
	}
	size_t denials = 0;
	for (const struct file_rule *rule = STAILQ_FIRST(&rules->all); rule; rule = STAILQ_NEXT(rule, link)) {
		require_sound_rule(rule);
		denials += !file_list_allows(rule->list);
	}
	REQUIRE(denials >= demands.denials &&
	        rules->hidden_variable_count + json_array_size(rules->masked_variables) == demands.variables);
	REQUIRE(!rules->protects_no_names || (demands.may_open && rules->warnings->count));
	REQUIRE(rules->search_depth <= SEARCH_DEPTH_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	setenv("TOKEN", "key=made-up-1, key = \"made_up.2\"\n", 1);
	struct bytes rest = { data, size }, json;
	struct settings settings = { 0 };
	bool are_parsed = true;
	for (size_t i = 0; are_parsed && i < COUNT(paths) && bytes_word(&rest, "\f", &json); i++)
		are_parsed = load(&settings, paths[i], json);
	struct file_rules rules = { 0 };
	struct fault fault = { 0 };
	file_rules_init(&rules, &places, &settings.warnings);
	if (are_parsed && settings_read_files(&settings, &rules, &fault) == 0)
		require_no_denial_to_be_lost(&rules, settings.files);
	else
		REQUIRE(!are_parsed || fault.cause[0]);
	file_rules_free(&rules);
	settings_free(&settings);
	return 0;
}
