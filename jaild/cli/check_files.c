#include "jaild/cli/check_files.h"

#include "common/exit_status.h"
#include "jaild/report/say.h"
#include "policy/explain.h"
#include "policy/files/real_path.h"
#include "policy/files/write_verdict.h"

#include <errno.h>
#include <string.h>

bool check_files_is_operand(const char *text)
{
	struct bytes rest = bytes_of(text);
	return (bytes_drop_prefix_any_case(&rest, "read:") || bytes_drop_prefix_any_case(&rest, "write:")) &&
	       rest.len && strchr("/.~", rest.at[0]);
}

static void print_allowed(const char *verb, const char *path, const struct file_rule *rule)
{
	if (!rule)
		say_result("allow %s:%s (no rule hides it)", verb, path);
	else if (rule->origin >= FROM_DEFAULT)
		say_result("allow %s:%s (by default, for %s)", verb, path, rule->text);
	else
		say_result("allow %s:%s (by the rule %s %s)", verb, path, file_list_flags[rule->list], rule->text);
}

static bool print_read(const struct file_options *files, const struct real_path *real)
{
	struct file_verdict verdict = file_plan_judge(&files->plan, real->text);
	if (verdict.access == ACCESS_HIDDEN && verdict.node->is_masked)
		say_result("deny read:%s (it is masked, so commands read a copy with stand-ins)", real->text);
	else if (verdict.access == ACCESS_HIDDEN && verdict.rule->layer == LAYER_KEYS)
		say_result("deny read:%s (keys and tokens are hidden; to allow it: --allow-read %s)", real->text,
		           real->text);
	else if (verdict.access == ACCESS_HIDDEN && verdict.rule->origin >= FROM_PRESET)
		say_result("deny read:%s (jaild hides %s)", real->text, verdict.rule->text);
	else if (verdict.access == ACCESS_HIDDEN)
		say_result("deny read:%s (the rule deny-read %s hides it)", real->text, verdict.rule->text);
	else
		print_allowed("read", real->text, verdict.read_rule);
	return verdict.access != ACCESS_HIDDEN;
}

static bool print_write(const struct file_options *files, const struct real_path *real)
{
	struct write_attempt attempt = { INTENT_CONTENTS, real->text, real->type };
	struct file_verdict verdict = write_verdict_reach(&files->plan, &attempt);
	char to_allow[PATH_MAX], advice[ADVICE_MAX];
	struct event event = { OUTCOME_DENY,
		               ROUTE_WRITE,
		               verdict.reason,
		               .subject = real->text,
		               .rule = file_verdict_rule_text(&verdict),
		               .to_allow = write_verdict_to_allow(&verdict, &attempt, files->home, to_allow) };
	if (verdict.access == ACCESS_WRITABLE && private_folders_find_holder(&files->plan, real->text))
		say_result("allow write:%s (by default, in the jail's own %s)", real->text, verdict.node->path);
	else if (verdict.access == ACCESS_WRITABLE)
		print_allowed("write", real->text, verdict.rule);
	else
		say_result("deny write:%s (%s)", real->text, explain_denial(&event, &(struct policy){ 0 }, advice));
	return verdict.access == ACCESS_WRITABLE;
}

int check_files_print_verdict(const struct file_options *files, const char *operand)
{
	const char *path = strchr(operand, ':') + 1;
	if (!files->confines) {
		say_result("allow %s (files are not confined without --confine-files)", operand);
		return EXIT_SUCCESS;
	}
	struct fault fault;
	bool is_at_home = path[0] == '~';
	if (is_at_home && (!files->home || (path[1] && path[1] != '/'))) {
		fault_set(&fault, 0, "an absolute path", "cannot tell which home '%s' means", path);
		return say_fault(&fault);
	}
	struct real_path real;
	real_path_find(is_at_home ? files->home : files->work, is_at_home ? path + 1 + strspn(path + 1, "/") : path,
	               NULL, &real);
	if (real.obstacle && real.obstacle != ENOTDIR && real.obstacle != EACCES) {
		fault_set(&fault, real.obstacle, NULL, "cannot follow '%s'", path);
		return say_fault(&fault);
	}
	bool is_write = strncasecmp(operand, "write:", strlen("write:")) == 0;
	return (is_write ? print_write : print_read)(files, &real) ? EXIT_SUCCESS : STATUS_DENIED;
}

void check_files_print_rules(const struct file_options *files)
{
	const struct file_rule *rule;
	for (size_t list = 0; files->confines && list < FILE_LISTS; list++)
		STAILQ_FOREACH(rule, &files->rules.all, link)
			if (rule->list == list && rule->origin < FROM_PRESET)
				say_result("%s %s", rule->stand_in ? "mask" : file_list_flags[list], rule->text);
	for (size_t i = 0; i < files->rules.hidden_variable_count; i++)
		say_result("unset %s", files->rules.hidden_variables[i]);
}
