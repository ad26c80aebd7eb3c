/* The survey, with the patterns, protected names and git repositories that it finds. */
#include "policy/files/survey.h"
#include "tests/unit/tree.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <limits.h>

/* The working folder is @/w, and the home is @/h. */
struct scene {
	const char *tree, *flags;
	const char *writable, *read_only, *hidden; /* paths below @ */
	const char *warning, *settings;
	bool lists_every_writable, may_write_git_config, learning;
	unsigned search_depth;
};

static struct file_rules rules;
static struct warnings warnings;
static struct file_plan plan;
static struct fault fault;

static int survey(const struct scene *scene)
{
	static char work[PATH_MAX], home[PATH_MAX], claude[PATH_MAX];
	tree_make("w/ h/");
	tree_make(scene->tree);
	stpcpy(work, tree_expand("@/w"));
	stpcpy(home, tree_expand("@/h"));
	stpcpy(claude, tree_expand("@/h/agent"));
	file_rules_init(&rules, &(struct file_places){ work, home, claude }, &warnings);
	tree_add_rules(&rules, FROM_FLAG, scene->flags);
	tree_add_rules(&rules, FROM_SETTINGS, scene->settings ?: "");
	rules.lists_every_writable = scene->lists_every_writable;
	rules.may_write_git_config = scene->may_write_git_config;
	rules.search_depth = scene->search_depth;
	plan.learning = scene->learning;
	struct survey_facts facts = { &(struct ruleset){ 0 }, NULL, { getuid(), getgid() } };
	return survey_make_plan(&rules, &facts, &plan, &fault);
}

static void assert_access(const char *paths, enum file_access expected)
{
	struct bytes rest = bytes_of(paths ?: "");
	for (struct bytes word; bytes_word(&rest, " ", &word);) {
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "@/%.*s", BYTES_ARGS(word));
		enum file_access access = file_plan_judge(&plan, tree_expand(path)).access;
		ck_assert_msg(access == expected, "%s has access %d, not %d", path, access, expected);
	}
}

static void assert_scene(const struct scene *scene)
{
	ck_assert_msg(survey(scene) == 0, "%s", fault.cause);
	assert_access(scene->writable, ACCESS_WRITABLE);
	assert_access(scene->read_only, ACCESS_READ_ONLY);
	assert_access(scene->hidden, ACCESS_HIDDEN);
	const char *said = tree_warnings(&warnings);
	ck_assert_msg(scene->warning ? strstr(said, scene->warning) != NULL : !said[0], "it said: %s", said);
}

static const struct scene defaults[] = {
	{ "", "", "w w/a", "h/a w2" },
	{ "", "r:@", "w/a", "", "h/a" },
	{ "h/.npm/_logs/", "", "h/.npm/_logs/a", "w/a h/.npm/a h/.claude/debug", .lists_every_writable = true },
	{ "h/.npm/_logs/", "r:~", "", "w/a", "h/.npm/_logs", .lists_every_writable = true },
};

START_TEST(the_defaults_depend_on_the_shape_of_the_settings)
{
	assert_scene(&defaults[_i]);
}
END_TEST

static const struct scene patterns[] = {
	{ "w/.env w/a/b/.env", "r:**/.env", "w/a w/later/.env", "", "w/.env w/a/b/.env" },
	{ "w/a.pem", "w:**/*.pem", "w/a.c", "w/a.pem w/later/b.pem" },
	{ "h/a1/ h/b1/", "W:~/a*", "h/a1/x", "h/b1 h/a2" },
	{ "h/k/a.pub h/k/a", "r:~/k R:~/k/*.pub", "", "h/k/a.pub", "h/k/a" },
	{ "h/[id]/ h/i/", "W:~/[id]", "h/[id]/x", "h/i" },
	{ "", "r:*.pem", "w/a.pem", .warning = "deny-read @/w/*.pem matches nothing" },
	{ "w/loop->. w/x", "r:**/*/**/x", "w/y", "", "w/x" },
	/* A pattern for writes opens a hidden folder only if it starts there. */
	{ "w/a.json w/keys/b.json", "W:**/*.json r:keys", "w/a.json", "", "w/keys/b.json" },
	{ "w/keys/b.json", "W:keys/*.json r:keys", "w/keys/b.json", "", "w/keys/c" },
};

START_TEST(patterns_work_in_all_four_lists)
{
	assert_scene(&patterns[_i]);
}
END_TEST

static const struct scene links[] = {
	{ "h/key w/link->@/h/key", "r:link", "w/a", "w/link", "h/key" },
	{ "w/link->target", "w:link/a", "w/target/b", "w/link w/target/a" },
	{ "w/real/a.c w/link->real", "w:link/*.c", "w/real/a.h", "w/link w/real/a.c w/real/b.c" },
	{ "h/k/a w/link->@/h/k", "r:*/a", "w/a", "w/link", "h/k/a" },
	{ "w/loop->loop", "r:loop/a", "w/a", "w/loop" },
	{ "w/file", "r:file/a", "w/a", "w/file" },
	{ "w/out->@/h", "W:out", "", "h/a", .warning = "may have been planted, takes it to @/h" },
	{ "h/k/ w/doc->@/h/k", "r:~/k R:doc/a", "", "", "h/k/a", "may have been planted" },
	{ "w/out1->@/h w/out2/", "W:out*", "w/out2", "h/a", "", "leaves out the links" },
	{ "link->h", "W:@/link", "h/a" },
	{ "link->h", "", "", "h/a", .warning = "may have been planted", .settings = "W:@/link" },
	{ "h/file", "W:~/file/a", "", "h/file", .warning = "is left out" },
};

START_TEST(a_link_takes_a_denial_along_and_cannot_widen_an_allowance)
{
	assert_scene(&links[_i]);
}
END_TEST

#define DEEP "w/a/.bashrc w/a/b/.vscode/ w/a/b/c/.bashrc"

static const struct scene names[] = {
	{ "", "", "w/.claude w/.claude/rules w/.env", "w/.bashrc w/.vscode/a w/.claude/settings.json w/.mcp.json" },
	{ DEEP " w/node_modules/.idea/", "", "w/a/.zshrc w/a/b/c/.bashrc w/node_modules/.idea",
	  "w/a/.bashrc w/a/b/.vscode" },
	{ DEEP, "", "w/a/.bashrc", "w/.bashrc", .search_depth = 1 },
	{ DEEP, "", "", "w/a/b/c/.bashrc", .search_depth = 4 },
	{ DEEP, "W:@", "w/a/b/c/.bashrc", "w/a/b/.vscode w/.zshrc .zshrc", .lists_every_writable = true },
	{ "w/a/b/.git/hooks/", "r:a R:a/b", "w/a/b/x", "w/a/b/.git/hooks", "w/a/x" },
	{ "", "W:~", "h/.config/a", "h/.profile h/.claude/a h/agent/a h/.config/git/config", "h/.ssh/rc" },
	{ "h/.ssh/", "W:~/.ssh", "h/.ssh/known_hosts", "h/.ssh/rc" },
	{ "h/.claude/", "W:~/.claude", "h/.claude/a", "h/.claude/settings.json h/.claude/plugins" },
	{ "w/.bashrc->rc", "", "w/a", "w/.bashrc w/rc" },
	{ "", "W:.bashrc W:.vscode/a", "w/.bashrc w/.vscode/a", "w/.zshrc w/.vscode/b" },
	{ "", "W:.bashrc w:.bashrc", "", "w/.bashrc" },
	{ "w/.bashrc", "W:.b*", "", "w/.bashrc" },
	{ "", "", "", "w/.bashrc", .warning = "@/w/.bashrc, but it is protected", .settings = "W:.bashrc" },
	{ "", "", "h/a h/.zshrc", "h/.bashrc .git/hooks w/.bashrc", "h/.ssh/rc", .settings = "W:~/.zshrc",
	  .learning = true },
};

START_TEST(what_would_run_outside_is_protected)
{
	assert_scene(&names[_i]);
}
END_TEST

#define REPOSITORY(folder) folder "/HEAD " folder "/objects/ " folder "/refs/ "
#define WORKTREE REPOSITORY("m/.git") "w/.git=gitdir:@/m/.git/worktrees/w m/.git/worktrees/w/commondir=../.. "

static const struct scene repositories[] = {
	{ "", "", "w/.git/index w/config w/hooks", "w/.git/hooks w/.git/config w/.git/commondir w/HEAD" },
	{ "", "", "w/.git/config w/.git/config.worktree", "w/.git/hooks w/.git/commondir",
	  .may_write_git_config = true },
	{ "w/.git/modules/a/b/HEAD w/.git/modules/a/b/modules/c/HEAD w/.git/worktrees/x/", "",
	  "w/.git/modules/a/b/HEAD",
	  "w/.git/modules/a/b/hooks w/.git/modules/a/b/modules/c/config w/.git/worktrees/x/commondir" },
	{ "w/a/.git=gitdir:../store w/store/", "", "w/store/index", "w/a/.git w/store/hooks w/store/config" },
	{ REPOSITORY("w"), "", "w/HEAD w/refs/a", "w/hooks w/config w/.git/config" },
	{ REPOSITORY("w") "w/.git/ w/a/.bashrc", "", "w/.git/index",
	  "w/config w/.git/hooks w/.git/config w/a/.bashrc" },
	{ "w/HEAD", "", "w/objects", "w/HEAD w/config w/hooks w/.git/hooks" },
	{ WORKTREE "m/.git/worktrees/w/gitdir=@/w/.git", "", "m/.git/objects/a m/.git/worktrees/w/index",
	  "m/a w/.git m/.git/hooks m/.git/config m/.git/worktrees/w/commondir" },
	/* The repository does not name this folder as its worktree. */
	{ WORKTREE "m/.git/worktrees/w/gitdir=@/other/.git", "", "w/a", "m/.git/objects/a" },
};

START_TEST(what_makes_git_run_a_program_is_protected)
{
	assert_scene(&repositories[_i]);
}
END_TEST

START_TEST(a_denial_whose_real_path_does_not_fit_is_an_error)
{
	tree_make(repeated("w/link->", "a/", PATH_MAX / 2 - 1, ""));
	ck_assert_int_lt(survey(&(struct scene){ "", _i ? "r:link/*" : "r:link" }), 0);
	assert_holds(fault.cause, "cannot tell where deny-read");
}
END_TEST

START_TEST(what_a_jail_needs_cannot_be_hidden)
{
	ck_assert_int_lt(survey(&(struct scene){ "", _i ? "r:/dev" : "r:/proc" }), 0);
	assert_holds(fault.cause, "cannot do without");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_defaults_depend_on_the_shape_of_the_settings, 0, COUNT(defaults));
	tcase_add_loop_test(tests, patterns_work_in_all_four_lists, 0, COUNT(patterns));
	tcase_add_loop_test(tests, a_link_takes_a_denial_along_and_cannot_widen_an_allowance, 0, COUNT(links));
	tcase_add_loop_test(tests, what_would_run_outside_is_protected, 0, COUNT(names));
	tcase_add_loop_test(tests, what_makes_git_run_a_program_is_protected, 0, COUNT(repositories));
	tcase_add_loop_test(tests, a_denial_whose_real_path_does_not_fit_is_an_error, 0, 2);
	tcase_add_loop_test(tests, what_a_jail_needs_cannot_be_hidden, 0, 2);
}
