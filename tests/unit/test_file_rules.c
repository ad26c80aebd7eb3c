#include "tests/unit/tree.h"
#include "tests/unit/unit.h"

#include <limits.h>

static struct file_rules rules;
static struct warnings warnings;
static struct fault fault;

static int add(const char *text, bool is_literal)
{
	if (!rules.warnings)
		file_rules_init(&rules, &(struct file_places){ "/work", "/home/[a]" }, &warnings);
	return file_rules_add(&rules, (struct file_spelling){ DENY_READ, FROM_FLAG, "/base*", is_literal }, text,
	                      &fault);
}

static const struct {
	const char *given, *text, *pattern;
	bool is_literal;
} paths[] = {
	{ "/a//b/", "/a/b" },
	{ "//a", "/a" },
	{ "a/./b", "/base*/a/b" },
	{ ".", "/base*" },
	{ "../a", "/base*/../a" },
	{ "~", "/home/[a]" },
	{ "~/.ssh/**", "/home/[a]/.ssh" },
	{ "./~a", "/base*/~a" },
	{ "/**/", "/" },
	{ "/*", "/*", "*" },
	{ "~/a/*/b/**", "/home/[a]/a/*/b", "/*/b" },
	{ "**/.env", "/base*/**/.env", "/**/.env" },
	{ "$a[1]/**", "/base*/$a[1]/**", NULL, true },
};

START_TEST(a_path_is_made_absolute_and_only_its_own_wildcards_count)
{
	ck_assert_int_eq(add(paths[_i].given, paths[_i].is_literal), 0);
	const struct file_rule *rule = STAILQ_FIRST(&rules.all);
	ck_assert_str_eq(rule->text, paths[_i].text);
	ck_assert_pstr_eq(rule->glob ? rule->text + rule->fixed : NULL, paths[_i].pattern);
	ck_assert_uint_eq(warnings.count, 0);
}
END_TEST

static const char *const refused[][2] = {
	{ "", "empty" },
	{ "~root/.ssh", "expands neither" },
	{ "$HOME/.ssh", "expands neither" },
	{ "*/../a", "'..'" },
};

START_TEST(a_path_that_would_mean_something_else_is_refused)
{
	ck_assert_int_lt(add(refused[_i][0], false), 0);
	assert_holds(fault.cause, refused[_i][1]);
}
END_TEST

static const char *const slips[][2] = {
	{ "*.{pem,key}", "braces" },
	{ "~/a\\b", "backslash" },
	{ "/home/$USER/.ssh", "a $" },
	{ "~/.ssh,~/.aws", "comma" },
	{ "/a:/b", "colon" },
	{ "'~/.ssh'", "quote" },
	{ "!a", "a !" },
	{ "\x1b[32m~/a", "control" },
	{ "~/a\u00a0", "no-break" },
	{ "~/a ~/b", "space" },
};

START_TEST(a_likely_slip_gets_a_warning_unless_the_path_is_literal)
{
	ck_assert(add(slips[_i][0], true) == 0 && warnings.count == 0);
	ck_assert(add(slips[_i][0], false) == 0 && warnings.count == 1);
	assert_holds(strstr(warnings.texts[0], " holds "), slips[_i][1]);
}
END_TEST

START_TEST(a_tilde_needs_a_home)
{
	ck_assert_int_eq(add("~/a", false), 0);
	rules.places.home = NULL;
	ck_assert_int_lt(add("~/a", false), 0);
	assert_holds(fault.cause, "needs a home");
}
END_TEST

START_TEST(paths_rules_and_variables_have_limits)
{
	ck_assert_int_lt(add(repeated("/", "a", PATH_MAX - 1, ""), false), 0);
	ck_assert_int_eq(add(repeated("/", "a", PATH_MAX - 2, ""), false), 0);
	while (add("a", false) == 0)
		ck_assert_uint_le(rules.count, FILE_RULES_MAX);
	ck_assert_uint_eq(rules.count, FILE_RULES_MAX);
	while (file_rules_hide_variable(&rules, "A", &fault) == 0)
		ck_assert_uint_le(rules.hidden_variable_count, HIDDEN_VARIABLES_MAX);
	ck_assert_uint_eq(rules.hidden_variable_count, HIDDEN_VARIABLES_MAX);
}
END_TEST

static const char *const no_variables[] = { "", "A=b", "$A", "AWS_*", "A B", "A,B", "A\n", "%A%", "\x1b[32mA" };

START_TEST(what_is_no_name_of_a_variable_is_refused)
{
	ck_assert_int_lt(file_rules_hide_variable(&rules, no_variables[_i], &fault), 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_path_is_made_absolute_and_only_its_own_wildcards_count, 0, COUNT(paths));
	tcase_add_loop_test(tests, a_path_that_would_mean_something_else_is_refused, 0, COUNT(refused));
	tcase_add_loop_test(tests, a_likely_slip_gets_a_warning_unless_the_path_is_literal, 0, COUNT(slips));
	tcase_add_test(tests, a_tilde_needs_a_home);
	tcase_add_test(tests, paths_rules_and_variables_have_limits);
	tcase_add_loop_test(tests, what_is_no_name_of_a_variable_is_refused, 0, COUNT(no_variables));
}
