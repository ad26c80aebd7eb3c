#include "common/path.h"
#include "policy/files/write_verdict.h"
#include "tests/unit/tree.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/stat.h>

static struct file_rules rules;
static struct warnings warnings;
static struct file_plan plan;

static void make_plan(const char *text)
{
	file_rules_init(&rules, &(struct file_places){ "/" }, &warnings);
	tree_add_rules(&rules, FROM_FLAG, text);
	for (const struct file_rule *rule = STAILQ_FIRST(&rules.all); rule; rule = STAILQ_NEXT(rule, link)) {
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "%.*s", (int)rule->fixed ?: PATH_MAX - 1, rule->text);
		struct file_node node = { path, strstr(path, "missing") ? 0 : S_IFDIR };
		node.rules[rule->list] = rule;
		if (rule->glob)
			file_plan_add_pattern(&plan, path, rule);
		else
			file_plan_add(&plan, &node);
	}
	file_plan_add(&plan, &(struct file_node){ "/w/.git/hooks", S_IFDIR, MARK_PROTECTED });
	file_plan_add(&plan, &(struct file_node){ "/w/.claude", 0, MARK_CLAUDE_FOLDER });
	file_plan_seal(&plan);
}

#define RULES "W:/w w:/w/a/denied w:/w/b/missing r:/w/hidden w:/w/**/*.pem W:/alone"

static const struct {
	struct write_attempt attempt;
	bool is_allowed;
	enum reason reason;
	const char *to_allow;
} attempts[] = {
	{ { INTENT_CONTENTS, "/w/file", true }, true, REASON_RULE, "" },
	{ { INTENT_CONTENTS, "/o/file", true }, false, REASON_NO_RULE, "/o/file" },
	{ { INTENT_CREATE, "/o/file" }, false, REASON_NO_RULE, "/o" },
	{ { INTENT_MAKE_FOLDER, "/o/new" }, false, REASON_NO_RULE, "/o/new" },
	{ { INTENT_MAKE_FOLDER, "/tmp/new" }, false, REASON_NO_RULE, "/tmp" },
	{ { INTENT_OPEN_OR_CREATE, "/o/file", true }, true, REASON_RULE, "" },
	{ { INTENT_OPEN_OR_CREATE, "/o/file" }, false, REASON_NO_RULE, "/o/file" },
	{ { INTENT_CREATE, "/w/x/new.pem" }, false, REASON_RULE, "" },
	{ { INTENT_ATTRIBUTES, "/w/hidden/x", true }, false, REASON_HIDDEN, "" },
	{ { INTENT_CREATE, "/w/.git/hooks/x" }, false, REASON_PROTECTED, "/w/.git/hooks" },
	{ { INTENT_MAKE_FOLDER, "/w/.claude" }, true, REASON_RULE, "" },
	{ { INTENT_CREATE, "/w/.claude/rules/x" }, true, REASON_RULE, "" },
	{ { INTENT_CREATE, "/w/.claude/rule" }, false, REASON_PROTECTED, "/w/.claude/rule" },
	{ { INTENT_CREATE, "/w/.claude/rules2/x/y" }, false, REASON_PROTECTED, "/w/.claude/rules2" },
	{ { INTENT_REMOVE, "/w/a", true }, true, REASON_RULE, "" },
	{ { INTENT_MOVE, "/w/a", true }, false, REASON_HOLDS_DENIED, "" },
	{ { INTENT_MOVE, "/w/.git", true }, false, REASON_HOLDS_DENIED, "" },
	{ { INTENT_ATTRIBUTES, "/w/a", true }, true, REASON_RULE, "" },
	{ { INTENT_MOVE, "/w/b", true }, true, REASON_RULE, "" },
	{ { INTENT_MAKE_FOLDER, "/w/b" }, true, REASON_RULE, "" },
	{ { INTENT_MAKE_OTHER, "/w/b" }, false, REASON_HOLDS_DENIED, "" },
	{ { INTENT_REPLACE, "/w/b", true }, false, REASON_HOLDS_DENIED, "" },
	{ { INTENT_WRITE_OR_CREATE, "/alone" }, true, REASON_RULE, "" },
	{ { INTENT_REMOVE, "/alone", true }, false, REASON_NO_RULE, "" },
	{ { INTENT_LINK_TO, "/o/file", true }, true, REASON_RULE, "" },
	{ { INTENT_LINK_TO, "/w/a/denied", true }, false, REASON_RULE, "" },
};

START_TEST(an_attempt_is_judged_by_all_that_it_would_change)
{
	make_plan(RULES);
	struct file_verdict verdict = write_verdict_reach(&plan, &attempts[_i].attempt);
	char out[PATH_MAX];
	ck_assert_int_eq(verdict.access == ACCESS_WRITABLE, attempts[_i].is_allowed);
	ck_assert_int_eq(verdict.reason, attempts[_i].reason);
	ck_assert_str_eq(write_verdict_to_allow(&verdict, &attempts[_i].attempt, NULL, out), attempts[_i].to_allow);
}
END_TEST

START_TEST(learning_lets_through_only_what_lacks_a_rule)
{
	make_plan(RULES);
	plan.learning = true;
	struct file_verdict verdict = write_verdict_reach(&plan, &attempts[_i].attempt);
	bool lacks_rule = attempts[_i].reason == REASON_NO_RULE;
	ck_assert_int_eq(verdict.access == ACCESS_WRITABLE, attempts[_i].is_allowed || lacks_rule);
	ck_assert_int_eq(verdict.reason, lacks_rule ? REASON_LEARNED : attempts[_i].reason);
}
END_TEST

START_TEST(an_attempt_that_fails_anywhere_is_known)
{
	ck_assert_int_eq(write_precondition(&(struct write_attempt){ INTENT_MAKE_FOLDER, "/a", true }), -EEXIST);
	ck_assert_int_eq(write_precondition(&(struct write_attempt){ INTENT_REMOVE, "/a" }), -ENOENT);
	ck_assert_int_eq(write_precondition(&(struct write_attempt){ INTENT_REPLACE, "/a", true }), 0);
}
END_TEST

START_TEST(a_system_path_yields_only_to_a_rule_of_its_own)
{
	make_plan("w:/ w:/**/x w:/dev/shm/denied w:/dev/shm/*.pem W:/dev/shm");
	file_plan_add(&plan, &(struct file_node){ "/dev/shm", S_IFDIR, MARK_SYSTEM });
	file_plan_seal(&plan);
	ck_assert_int_eq(file_plan_judge(&plan, "/dev/shm/x").access, ACCESS_WRITABLE);
	ck_assert_int_eq(file_plan_judge(&plan, "/dev/shm/denied").access, ACCESS_READ_ONLY);
	ck_assert_int_eq(file_plan_judge(&plan, "/dev/shm/a.pem").access, ACCESS_READ_ONLY);
}
END_TEST

static void add_numbered(size_t count, mode_t type)
{
	char path[32];
	for (size_t i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "/%o/%zu", type, i);
		file_plan_add(&plan, &(struct file_node){ path, type });
	}
}

START_TEST(the_limit_on_paths_counts_neither_twins_nor_what_is_missing)
{
	add_numbered(FILE_PATHS_MAX, S_IFREG);
	add_numbered(FILE_PATHS_MAX, S_IFREG);
	add_numbered(1, 0);
	file_plan_seal(&plan);
	ck_assert_int_eq(plan.error, 0);
	add_numbered(1, S_IFDIR);
	file_plan_seal(&plan);
	ck_assert_int_eq(plan.error, E2BIG);
}
END_TEST

START_TEST(missing_paths_have_a_limit_too)
{
	add_numbered(FILE_NODES_MAX, 0);
	ck_assert_int_eq(plan.error, 0);
	add_numbered(1, S_IFDIR);
	ck_assert_int_eq(plan.error, ENOBUFS);
}
END_TEST

START_TEST(an_exception_holds_only_if_each_denial_of_the_path_makes_it)
{
	make_plan("W:/w w:/w/denied");
	const unsigned weak = MARK_PROTECTED | MARK_UNMOUNTED | MARK_GIT_CONFIG;
	for (char *const *path = (char *const[]){ "/w/denied", "/w/.git/hooks", "/w/config", "/w/config", NULL }; *path;
	     path++)
		file_plan_add(&plan, &(struct file_node){ *path, S_IFDIR, weak });
	file_plan_seal(&plan);
	ck_assert_uint_eq(file_plan_find(&plan, "/w/denied")->marks, MARK_PROTECTED);
	ck_assert_uint_eq(file_plan_find(&plan, "/w/.git/hooks")->marks, MARK_PROTECTED);
	ck_assert_uint_eq(file_plan_find(&plan, "/w/config")->marks, weak);
}
END_TEST

/* The model keeps a plain list, and asks for the longest path of each kind that covers the one in question. */
enum {
	PROTECT = FILE_LISTS,
	LIFT,
	KINDS,
	ENTRIES_MAX = 12,
	SHORT_PATH_MAX = 32,
	ROUNDS = 3000,
};

static struct entry {
	unsigned kind;
	char path[SHORT_PATH_MAX];
} entries[ENTRIES_MAX];
static size_t entry_count;

static void random_path(char out[SHORT_PATH_MAX])
{
	static const char *const names[] = { "/a", "/a", "/a-", "/ab" }; /* - sorts before a slash, and b after it */
	stpcpy(out, "/");
	for (unsigned depth = random_below(5); depth > 0; depth--)
		out = stpcpy(out, names[random_below(COUNT(names))]);
}

static bool model_covers(const char *folder, const char *path)
{
	size_t length = strlen(folder);
	return length == 1 || (strncmp(folder, path, length) == 0 && strchr("/", path[length]));
}

static size_t longest(unsigned kind, const char *path)
{
	size_t found = 0;
	for (const struct entry *entry = entries; entry < entries + entry_count; entry++)
		if (entry->kind == kind && model_covers(entry->path, path) && strlen(entry->path) > found)
			found = strlen(entry->path);
	return found;
}

static enum file_access model_access(const char *path)
{
	size_t hidden = longest(DENY_READ, path), writable = longest(ALLOW_WRITE, path);
	if (hidden > longest(ALLOW_READ, path) && hidden >= writable)
		return ACCESS_HIDDEN;
	bool is_denied = longest(DENY_WRITE, path) || longest(PROTECT, path) > longest(LIFT, path);
	return writable && !is_denied ? ACCESS_WRITABLE : ACCESS_READ_ONLY;
}

static bool model_may_move(const char *path)
{
	for (const struct entry *entry = entries; entry < entries + entry_count; entry++)
		if (model_covers(path, entry->path) && model_access(entry->path) != ACCESS_WRITABLE)
			return false;
	return model_access(path) == ACCESS_WRITABLE &&
	       model_access(path_parent(path, (char[PATH_MAX]){ "" })) == ACCESS_WRITABLE;
}

static void make_random_plan(void)
{
	static const struct file_rule rule;
	entry_count = random_below(ENTRIES_MAX + 1);
	for (struct entry *entry = entries; entry < entries + entry_count; entry++) {
		entry->kind = random_below(3) ? random_below(KINDS) : ALLOW_WRITE;
		random_path(entry->path);
		struct file_node node = { entry->path, S_IFDIR };
		if (entry->kind < FILE_LISTS)
			node.rules[entry->kind] = &rule;
		else
			node.marks = entry->kind == PROTECT ? MARK_PROTECTED : MARK_LIFTED;
		file_plan_add(&plan, &node);
		if (!random_below(4))
			file_plan_seal(&plan);
	}
	file_plan_seal(&plan);
}

START_TEST(random_plans_agree_with_a_naive_model)
{
	size_t seen[ACCESS_WRITABLE + 1] = { 0 }, held = 0;
	for (size_t round = 0; round < ROUNDS; round++) {
		make_random_plan();
		for (size_t i = 0; i < ENTRIES_MAX; i++) {
			char path[SHORT_PATH_MAX];
			random_path(path);
			enum file_access access = file_plan_judge(&plan, path).access;
			struct file_verdict removal =
			        write_verdict_reach(&plan, &(struct write_attempt){ INTENT_MOVE, path, true });
			if (access != model_access(path) || (removal.access == ACCESS_WRITABLE) != model_may_move(path))
				ck_abort_msg("round %zu differs for %s", round, path);
			seen[access]++;
			held += removal.reason == REASON_HOLDS_DENIED;
		}
		file_plan_free(&plan);
	}
	ck_assert(seen[ACCESS_HIDDEN] && seen[ACCESS_READ_ONLY] && seen[ACCESS_WRITABLE] && held);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, an_attempt_is_judged_by_all_that_it_would_change, 0, COUNT(attempts));
	tcase_add_loop_test(tests, learning_lets_through_only_what_lacks_a_rule, 0, COUNT(attempts));
	tcase_add_test(tests, an_attempt_that_fails_anywhere_is_known);
	tcase_add_test(tests, a_system_path_yields_only_to_a_rule_of_its_own);
	tcase_add_test(tests, the_limit_on_paths_counts_neither_twins_nor_what_is_missing);
	tcase_add_test(tests, missing_paths_have_a_limit_too);
	tcase_add_test(tests, an_exception_holds_only_if_each_denial_of_the_path_makes_it);
	tcase_add_test(tests, random_plans_agree_with_a_naive_model);
}
