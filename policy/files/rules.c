#include "policy/files/rules.h"

#include "common/json_fields.h"
#include "common/path.h"
#include "policy/lookalike.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const char *const file_list_flags[FILE_LISTS] = { "allow-write", "deny-write", "deny-read", "allow-read" };
const char *const file_list_keys[FILE_LISTS] = { "allowWrite", "denyWrite", "denyRead", "allowRead" };

void file_rules_init(struct file_rules *rules, const struct file_places *places, struct warnings *warnings)
{
	rules->places = *places;
	rules->warnings = warnings;
	STAILQ_INIT(&rules->all);
	STAILQ_INIT(&rules->forgotten);
}

void file_rule_free(struct file_rule *rule)
{
	free(rule->glob);
	free(rule->stand_in);
	free(rule);
}

void file_rules_free(struct file_rules *rules)
{
	STAILQ_CONCAT(&rules->all, &rules->forgotten);
	for (struct file_rule *rule; (rule = STAILQ_FIRST(&rules->all));) {
		STAILQ_REMOVE_HEAD(&rules->all, link);
		file_rule_free(rule);
	}
	while (rules->hidden_variable_count)
		free(rules->hidden_variables[--rules->hidden_variable_count]);
	json_decref(rules->masked_variables);
	rules->masked_variables = NULL;
}

static struct file_rule *new_rule(enum file_list list, enum file_origin origin, const char *text)
{
	struct file_rule *rule = malloc(sizeof(*rule) + strlen(text) + 1);
	if (!rule)
		return NULL;
	*rule = (struct file_rule){ .list = list, .origin = origin };
	memcpy(rule->text, text, strlen(text) + 1);
	return rule;
}

static bool is_valid(const struct file_rule *like, const char *text)
{
	size_t length = strlen(text), fixed = like->fixed;
	if (like->list >= FILE_LISTS || (file_list_allows(like->list) && fixed) || like->origin >= FROM_SYSTEM ||
	    like->layer >= LAYERS || text[0] != '/' || length >= PATH_MAX || fixed >= length)
		return false;
	return (fixed <= 1 || text[fixed] == '/') && (!like->only_protects || (like->list == DENY_WRITE && !fixed));
}

struct file_rule *file_rule_rebuild(const struct file_rule *like, const char *text)
{
	struct file_rule *rule = is_valid(like, text) ? new_rule(like->list, like->origin, text) : NULL;
	if (!rule || (like->fixed && glob_compile(text + like->fixed, &rule->glob) < 0)) {
		free(rule);
		return NULL;
	}
	rule->layer = like->layer;
	rule->only_protects = like->only_protects;
	rule->fixed = like->fixed;
	rule->is_added = true;
	return rule;
}

void file_rules_append(struct file_rules *rules, struct file_rule *rule)
{
	STAILQ_INSERT_TAIL(&rules->all, rule, link);
	rules->count++;
}

void file_rules_forget(struct file_rules *rules, enum file_list list, const char *text)
{
	for (struct file_rule *rule = STAILQ_FIRST(&rules->all), *next; rule; rule = next) {
		next = STAILQ_NEXT(rule, link);
		if (rule->list != list || !file_rule_is_users(rule) || strcmp(rule->text, text) != 0)
			continue;
		STAILQ_REMOVE(&rules->all, rule, file_rule, link);
		STAILQ_INSERT_TAIL(&rules->forgotten, rule, link);
		rule->is_forgotten = true;
	}
}

char *file_rule_start(const struct file_rule *rule, char out[PATH_MAX])
{
	snprintf(out, PATH_MAX, "%.*s", rule->glob ? (int)rule->fixed : PATH_MAX, rule->text);
	return out;
}

bool file_rule_covers(const struct file_rule *rule, const char *path)
{
	char start[PATH_MAX];
	return path_is_within(path, path_simplify(file_rule_start(rule, start))) &&
	       (!rule->glob || glob_covers(rule->glob, path_below(path, start)));
}

struct file_rule *file_rules_add_own(struct file_rules *rules, enum file_list list, enum file_origin origin,
                                     const char *path)
{
	struct file_rule *rule = new_rule(list, origin, path);
	if (rule)
		file_rules_append(rules, rule);
	return rule;
}

/* Returns the folder that the text starts from, and leaves the rest in *text. NULL on failure. */
static const char *take_start(const struct file_rules *rules, struct file_spelling spelling, const char **text,
                              struct fault *fault)
{
	const char *given = *text;
	if (given[0] == '~' && (!given[1] || given[1] == '/')) {
		*text += 1;
		if (!rules->places.home)
			fault_set(fault, 0, "an absolute path, or setting HOME", "'%s' needs a home folder", given);
		return rules->places.home;
	}
	if (!given[0])
		fault_set(fault, 0, "a path, such as ~/.ssh or ./build", "the path is empty");
	else if (!spelling.is_literal && (given[0] == '~' || given[0] == '$'))
		fault_set(fault, 0, "~/ for your home folder, an absolute path, or ./ before a file of that name",
		          "'%s' starts with a variable or another user's home, and jaild expands neither", given);
	else
		return given[0] == '/' ? "/" : spelling.base;
	return NULL;
}

/* A path may hold any character, so a slip in one is no error. But the rule would then cover nothing. */
static void warn_of_oddities(struct file_rules *rules, const char *text)
{
	static const struct {
		const char *text, *name;
	} slips[] = {
		{ "\\", "a backslash" }, { "/$", "a $" },      { ",~/", "a comma" },
		{ ",/", "a comma" },     { ",./", "a comma" }, { ", ", "a comma" },
		{ ":~/", "a colon" },    { ":/", "a colon" },  { " ~/", "a space before ~" },
	};
	const char *oddity = lookalike_in(bytes_of(text)), *brace = strchr(text, '{');
	if (!oddity && brace && strchr(brace, ','))
		oddity = "a list in braces";
	if (!oddity && strchr("!'\"`", text[0]))
		oddity = text[0] == '!' ? "a !" : "a quote";
	if (!oddity && strpbrk(text, "\b\t\n\f\r\x1b"))
		oddity = "a control character";
	for (size_t i = 0; !oddity && i < COUNT(slips); i++)
		if (strstr(text, slips[i].text))
			oddity = slips[i].name;
	if (oddity)
		warnings_add(rules->warnings, "the path %s holds %s, which is taken as part of a file's name", text,
		             oddity);
}

/* Adds the parts of `text` to `path`. *fixed becomes the length before the first that has a wildcard, or stays 0. */
static bool add_parts(char path[PATH_MAX], const char *text, bool is_literal, size_t *fixed)
{
	struct bytes rest = bytes_of(text);
	char name[PATH_MAX];
	for (struct bytes part; bytes_word(&rest, "/", &part);) {
		if (!bytes_copy(part, name, sizeof(name)))
			return false;
		/* A rule covers all that lies below its path, so a final ** adds nothing. */
		if (!is_literal && bytes_is(part, "**") && !rest.at[strspn((const char *)rest.at, "/")])
			return true;
		if (!is_literal && !*fixed && glob_has_wildcard(name))
			*fixed = strlen(path);
		if (!bytes_is(part, ".") && !path_join(path, name, path))
			return false;
	}
	return true;
}

/* Gives the absolute path, and for a pattern the length of its fixed start. */
static int spell_out(struct file_rules *rules, struct file_spelling spelling, const char *text, char path[PATH_MAX],
                     size_t *fixed, struct fault *fault)
{
	if (rules->count >= FILE_RULES_MAX)
		return fault_set(fault, 0, NULL, "more than %d file rules", FILE_RULES_MAX);
	const char *rest = text, *start = take_start(rules, spelling, &rest, fault);
	if (!start)
		return -EINVAL;
	if (!add_parts(path, start, true, fixed) || !add_parts(path, rest, spelling.is_literal, fixed))
		return fault_set(fault, 0, NULL, "a path is longer than %d bytes", PATH_MAX - 1);
	if (!spelling.is_literal && !(spelling.has_escapes && strchr(text, '\\')))
		warn_of_oddities(rules, text);
	return 0;
}

struct file_rule *file_rules_parse(struct file_rules *rules, struct file_spelling spelling, const char *text,
                                   struct fault *fault)
{
	char path[PATH_MAX] = "/";
	size_t fixed = 0;
	if (spell_out(rules, spelling, text, path, &fixed, fault) < 0)
		return NULL;
	struct file_rule *rule = new_rule(spelling.list, spelling.origin, path);
	int result = !rule ? -ENOMEM : fixed ? glob_compile(path + fixed, &rule->glob) : 0;
	if (result == 0) {
		rule->fixed = fixed;
		rule->layer = spelling.layer;
		return rule;
	}
	free(rule);
	if (result == -EINVAL)
		fault_set(fault, 0, NULL, "'%s' has '..' or more than %d parts after a wildcard", text, GLOB_PARTS_MAX);
	else
		fault_no_memory(fault);
	return NULL;
}

int file_rules_add(struct file_rules *rules, struct file_spelling spelling, const char *text, struct fault *fault)
{
	struct file_rule *rule = file_rules_parse(rules, spelling, text, fault);
	if (rule)
		file_rules_append(rules, rule);
	return rule ? 0 : -EINVAL;
}

int file_rules_protect(struct file_rules *rules, const char *path, struct fault *fault)
{
	char whole[PATH_MAX];
	if (!path_join(path[0] == '/' ? "/" : rules->places.work, path + (path[0] == '/'), whole))
		return fault_set(fault, 0, NULL, "a path is longer than %d bytes", PATH_MAX - 1);
	struct file_rule *rule = file_rules_add_own(rules, DENY_WRITE, FROM_PRESET, whole);
	if (!rule)
		return fault_no_memory(fault);
	rule->only_protects = true;
	return 0;
}

int file_rules_hide_variable(struct file_rules *rules, const char *name, struct fault *fault)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-";
	if (!name[0] || name[strspn(name, plain)])
		return fault_set(fault, 0, "GITHUB_TOKEN", "'%s' is not the name of a variable", name);
	if (rules->hidden_variable_count == HIDDEN_VARIABLES_MAX)
		return fault_set(fault, 0, NULL, "more than %d variables", HIDDEN_VARIABLES_MAX);
	char *copy = strdup(name);
	if (!copy)
		return fault_no_memory(fault);
	rules->hidden_variables[rules->hidden_variable_count++] = copy;
	return 0;
}

bool file_rules_is_hidden(const struct file_rules *rules, const char *variable)
{
	for (size_t i = 0; i < rules->hidden_variable_count; i++)
		if (strcmp(rules->hidden_variables[i], variable) == 0)
			return true;
	return false;
}

bool file_rules_is_masked(const struct file_rules *rules, const char *variable)
{
	for (size_t i = 0; i < json_array_size(rules->masked_variables); i++)
		if (field_is(json_array_get(rules->masked_variables, i), "name", variable))
			return true;
	return false;
}
