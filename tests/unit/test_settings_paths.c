#include "policy/settings/load.h"
#include "tests/unit/tree.h"
#include "tests/unit/unit.h"

#include <limits.h>

/* The JSON in this file has ' for ". */
#define FILESYSTEM(keys) "{'filesystem':{" keys "}}"
#define SANDBOX(keys) "{'sandbox':" FILESYSTEM(keys) "}"
#define DENY(entries) "{'permissions':{'deny':[" entries "]}}"
#define SECRETS "'credentials':{'files':[{'path':'/d','mode':'deny'},{'path':'/m','mode':'mask'}]}"
#define PROJECT "@/project/.claude/settings.json"
#define USER "@/home/.claude/settings.json"

static struct settings settings;
static struct file_rules rules;
static struct fault fault;

static void load(const char *path, const char *text)
{
	AUTO_FREE char *json = strdup(text);
	ck_assert_ptr_nonnull(json);
	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	json_t *root = json_loads(json, 0, NULL);
	ck_assert_ptr_nonnull(root);
	ck_assert_int_eq(settings_add_file(&settings, tree_expand(path), root, SOURCE_NAMED, true, &fault), 0);
}

static int read_all(void)
{
	tree_make("work/ home/.claude/ project/.claude/ store/ linked/.claude->@/store");
	file_rules_init(
	        &rules,
	        &(struct file_places){ tree_expand("@/work"), tree_expand("@/home"), tree_expand("@/home/.claude") },
	        &settings.warnings);
	return settings_read_files(&settings, &rules, &fault);
}

static const char *const starts[][2] = {
	{ PROJECT, "r:@/work/top r:@/project/inner r:@/project/slash r:@/work/dot" },
	{ "../project/.claude/settings.json", "r:@/work/top r:@/project/inner r:@/project/slash r:@/work/dot" },
	{ "@/project/.claude/settings.local.json", "r:@/work/top r:@/project/inner r:@/work/slash r:@/work/dot" },
	{ "@/linked/.claude/settings.json", "r:@/work/top r:@/linked/inner r:@/linked/slash r:@/work/dot" },
	{ USER, "r:@/work/top r:@/home/.claude/inner r:@/home/.claude/slash r:@/work/dot" },
	{ "@/store/a.json", "r:@/work/top r:@/work/inner r:@/store/slash r:@/work/dot" },
	{ "@/project/.CLAUDE/a.json", "r:@/work/top r:@/work/inner r:@/project/.CLAUDE/slash r:@/work/dot" },
	{ "/dev/stdin", "r:@/work/top r:@/work/inner r:@/work/slash r:@/work/dot" },
	{ "/proc/self/fd/63", "r:@/work/top r:@/work/inner r:@/work/slash r:@/work/dot" },
};

START_TEST(a_relative_path_starts_where_its_file_and_section_say)
{
	load(starts[_i][0], "{'filesystem':{'denyRead':['top']},'sandbox':{'filesystem':{'denyRead':['inner']}},"
	                    "'permissions':{'deny':['Read(/slash)','Read(./dot)']}}");
	ck_assert_int_eq(read_all(), 0);
	ck_assert_str_eq(tree_rules(&rules), starts[_i][1]);
}
END_TEST

static const struct {
	const char *json, *rules, *warning, *path, *other;
} accepted[] = {
	{ FILESYSTEM("'allowRead':['/d'],'denyRead':[' /c '],'denyWrite':['/b/**'],'allowWrite':['~/a/']"),
	  "R:/d r:/c w:/b W:@/home/a" },
	{ FILESYSTEM("'denyRead':[{'path':'/a/**','literal':true},{'path':'/b/**'}]"), "r:/a/** r:/b" },
	{ "{'mcpServers':{'filesystem':{'command':'a'}},'fileSuggestion':{}}", "" },
	{ DENY("'Read(//a)','Edit(~/b)','Read(c/d)','Bash(ls)','Read',1"), "r:/a w:@/home/b r:@/work/c/d", "no path" },
	{ DENY("'Read(.env)','Read(*.pem)'"), "r:@/work/.env r:@/work/**/.env r:@/work/**/*.pem" },
	{ DENY("'Edit(a/**)'"), "w:@/work/a w:@/work/**/a" },
	{ "{'permissions':{'allow':['Edit(a/**)','Read(//b)','Write(//c)']}}", "W:@/work/a" },
	{ "{'permissions':{'allow':['edit(//a)'],'deny':['edit(//b)']}}", "w:/b" },
	{ DENY("'Read(!a)'"), "", "exception !a" },
	{ DENY("'Write(./a)'"), "", "write Edit(./a)" },
	{ "{" SECRETS "}", "r:/d r:/m", "/m is hidden, not masked" },
	{ FILESYSTEM("'default':'deny'"), "" },
	{ FILESYSTEM("'default':'allow','denyWrite':['/a']"), "W:/ w:/a", "everything is writable" },
	{ FILESYSTEM("'default':'allow'"), "", "default is ignored", PROJECT },
	{ SANDBOX("'default':'allow'"), "", "default is ignored" },
	{ "{'filesystem':{'disabled':true,'denyRead':['/a']}," SECRETS "}", "W:/ r:/m", "lists aside" },
	{ "{'sandbox':{'filesystem':{'disabled':true}," SECRETS "}}", "W:/ r:/m", "not masked", USER },
	{ SANDBOX("'disabled':true,'denyRead':['/a']"), "r:/a", "disabled is ignored", PROJECT },
	{ SANDBOX("'disabled':true"), "r:/a", "disabled is ignored", USER, SANDBOX("'denyRead':['/a']") },
	{ SANDBOX("'allowRead':['/a']"), "R:/b", "allowRead is ignored", USER,
	  SANDBOX("'allowManagedReadPathsOnly':true,'allowRead':['/b']") },
	{ SANDBOX("'allowRead':['/a']"), "R:/a", NULL, USER, SANDBOX("'allowManagedReadPathsOnly':false") },
};

START_TEST(each_entry_becomes_a_rule_or_a_warning)
{
	load(accepted[_i].path ?: "a.json", accepted[_i].json);
	if (accepted[_i].other)
		load("other.json", accepted[_i].other);
	ck_assert_msg(read_all() == 0, "%s", fault.cause);
	ck_assert_str_eq(tree_rules(&rules), accepted[_i].rules);
	const char *said = tree_warnings(&settings.warnings);
	ck_assert_msg(accepted[_i].warning ? strstr(said, accepted[_i].warning) != NULL : !said[0], "it said: %s",
	              said);
}
END_TEST

static const char *const refused[][2] = {
	{ "{'filesystem':[]}", "a.json: filesystem: it must be an object" },
	{ SANDBOX("'denyReads':[]"),
	  "sandbox.filesystem: unknown key \"denyReads\"; the nearest known key is \"denyRead\"" },
	{ FILESYSTEM("'denyRead':'/a'"), "denyRead: it must be a list" },
	{ FILESYSTEM("'denyRead':[1]"), "must be a path" },
	{ FILESYSTEM("'denyRead':[' ']"), "empty" },
	{ FILESYSTEM("'denyRead':[{'path':'a','literal':1}]"), "true or false" },
	{ FILESYSTEM("'disabled':'false'"), "true or false" },
	{ FILESYSTEM("'default':true"), "\"allow\" or \"deny\"" },
	{ "{'fileSystem':{}}", "unknown section" },
	{ "{'sandbox':{'credential':{}}}", "unknown section" },
	{ "{'denyRead':[]}", "outside the filesystem section" },
	{ "{'sandbox':{'fs':{'denyRead':[]}}}", "outside the filesystem section" },
	{ "{'sandbox.filesystem.denyRead':[]}", "outside the filesystem section" },
	{ "{'permissions':" FILESYSTEM("'denyRead':[]") "}", "outside the filesystem section" },
	{ "{'sandbox':{'envVars':[]}}", "outside the credentials section" },
	{ "{'sandbox.credentials.files':[]}", "outside the credentials section" },
	{ "{'sandbox':" DENY("'Read(a)'") "}", "inside \"sandbox\"" },
	{ "{'credentials':{'files':['/a']}}", "must have a \"path\"" },
	{ "{'credentials':{'envVars':[{'name':'A','mode':'allow'}]}}", "\"deny\" or \"mask\"" },
	{ DENY("'Read(a'"), "lacks its ')'" },
	{ DENY("'Read()'"), "empty" },
	{ "{'mandatoryDenySearchDepth':11}", "from 1 to 10" },
	{ "{'mandatoryDenySearchDepth':'3'}", "from 1 to 10" },
};

START_TEST(a_slip_that_would_lose_a_rule_is_an_error)
{
	load("a.json", refused[_i][0]);
	ck_assert_int_lt(read_all(), 0);
	assert_holds(fault.cause, refused[_i][1]);
}
END_TEST

START_TEST(only_a_list_at_the_top_level_names_every_writable_folder)
{
	load("a.json",
	     _i ? FILESYSTEM("'allowWrite':[]") : "{'filesystem':{},'sandbox':" FILESYSTEM("'allowWrite':[]") "}");
	ck_assert_int_eq(read_all(), 0);
	ck_assert_int_eq(rules.lists_every_writable, _i);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_relative_path_starts_where_its_file_and_section_say, 0, COUNT(starts));
	tcase_add_loop_test(tests, each_entry_becomes_a_rule_or_a_warning, 0, COUNT(accepted));
	tcase_add_loop_test(tests, a_slip_that_would_lose_a_rule_is_an_error, 0, COUNT(refused));
	tcase_add_loop_test(tests, only_a_list_at_the_top_level_names_every_writable_folder, 0, 2);
}
