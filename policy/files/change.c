#include "policy/files/change.h"

#include "common/bytes.h"
#include "common/listing.h"
#include "common/path.h"
#include "policy/files/real_path.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define END_OF_PLAIN "/./"

const char *file_change_path_in(const char *text)
{
	struct bytes rest = bytes_of(text);
	bool has_access = bytes_drop_prefix_any_case(&rest, "read:") || bytes_drop_prefix_any_case(&rest, "write:");
	return has_access && rest.len && strchr("/.~", rest.at[0]) ? (const char *)rest.at : NULL;
}

/* `places` may be empty if the path is absolute. */
static struct file_rule *parse(enum change_verb verb, const char *text, struct file_places places,
                               struct warnings *warnings, struct fault *fault)
{
	const char *path = file_change_path_in(text), *end = path && path[0] == '/' ? strstr(path, END_OF_PLAIN) : NULL;
	char plain[PATH_MAX], rest[PATH_MAX];
	if (!path || (path[0] != '/' && !places.work) || strlen(path) >= PATH_MAX) {
		fault_set(fault, 0, NULL, "'%.200s' is not write: or read: and an absolute path", text);
		return NULL;
	}
	if (end) {
		snprintf(plain, sizeof(plain), "%.*s", (int)(end - path), path);
		snprintf(rest, sizeof(rest), "%s", end + 1);
	}
	bool allows = verb == CHANGE_ALLOW, writes = strncasecmp(text, "write:", strlen("write:")) == 0;
	enum file_list list = writes ? (allows ? ALLOW_WRITE : DENY_WRITE) : (allows ? ALLOW_READ : DENY_READ);
	struct file_spelling spelling = { list, FROM_FLAG, end ? plain : places.work, .is_literal = allows };
	struct file_rule *rule =
	        file_rules_parse(&(struct file_rules){ places, warnings }, spelling, end ? rest : path, fault);
	if (rule)
		rule->is_added = true;
	return rule;
}

struct file_rule *file_change_parse(enum change_verb verb, const char *text, struct fault *fault)
{
	struct warnings unheard = { 0 };
	struct file_rule *rule = parse(verb, text, (struct file_places){ 0 }, &unheard, fault);
	warnings_free(&unheard);
	return rule;
}

const char *file_change_format(const struct file_rule *rule, char out[FILE_CHANGE_TEXT_MAX])
{
	int plain = (int)(rule->glob ? rule->fixed : strlen(rule->text));
	int used = snprintf(out, FILE_CHANGE_TEXT_MAX, "%s:%.*s", file_list_access(rule->list), plain, rule->text);
	bool needs_end = !file_list_allows(rule->list) && glob_has_wildcard(out);
	const char *rest = rule->text + plain;
	snprintf(out + used, FILE_CHANGE_TEXT_MAX - (size_t)used, "%s%s", needs_end ? END_OF_PLAIN : "",
	         rest + (needs_end && rest[0]));
	return out;
}

static void note_link(void *has_link, const char *link)
{
	*(bool *)has_link = true;
}

int file_change_spell(enum change_verb verb, const char *text, char out[FILE_CHANGE_TEXT_MAX],
                      struct warnings *warnings, struct fault *fault)
{
	const char *path = file_change_path_in(text), *home = getenv("HOME") ?: "";
	AUTO_FREE char *work = path[0] == '/' ? NULL : getcwd(NULL, 0);
	if (path[0] != '/' && !work)
		return fault_set(fault, errno, NULL, "cannot find the working folder");
	if (path[0] == '~' && path[1] && path[1] != '/')
		return fault_set(fault, 0, "an absolute path", "cannot tell which home '%s' means", path);
	struct real_path real_home, real;
	real_path_find("/", home, NULL, &real_home);
	struct file_places places = { work, home[0] == '/' ? real_home.text : NULL };
	struct file_rule *rule = parse(verb, text, places, warnings, fault);
	if (!rule)
		return -EINVAL;
	bool has_link = false;
	real_path_find("/", rule->text, &(struct link_visitor){ note_link, &has_link }, &real);
	if (!rule->glob && !has_link && !real.obstacle && strlen(real.text) <= strlen(rule->text))
		stpcpy(rule->text, real.text); /* without its ".." */
	if (verb == CHANGE_ALLOW && !real.type && glob_has_wildcard(path))
		warnings_add(warnings, "%s is taken as a name, since a jail that runs can be allowed no pattern", path);
	file_change_format(rule, out);
	file_rule_free(rule);
	return 0;
}

int file_change_add(struct file_change *change, enum change_verb verb, const char *text, struct fault *fault)
{
	if (change->count == FILE_RULES_MAX)
		return fault_set(fault, 0, NULL, "more than %d file rules", FILE_RULES_MAX);
	struct file_rule **grown = reallocarray(change->rules, change->count + 1, sizeof(struct file_rule *));
	if (!grown)
		return fault_no_memory(fault);
	change->rules = grown;
	if (!(grown[change->count] = file_change_parse(verb, text, fault)))
		return -EINVAL;
	change->count++;
	return 0;
}

static const char *simplified(const struct file_rule *rule, char out[PATH_MAX])
{
	stpcpy(out, rule->text);
	return path_simplify(out);
}

/* Links count only if `a` is a grant. One that the jail has planted must never take a denial away. */
static bool mean_one_path(const struct file_rule *a, const struct file_rule *b)
{
	if (strcmp(simplified(a, (char[PATH_MAX]){ "" }), simplified(b, (char[PATH_MAX]){ "" })) == 0)
		return true;
	if (a->glob || b->glob || !file_list_allows(a->list))
		return false;
	struct real_path first, second;
	real_path_find("/", a->text, NULL, &first);
	real_path_find("/", b->text, NULL, &second);
	return !first.obstacle && !second.obstacle && strcmp(first.text, second.text) == 0;
}

static struct file_rule *find(const struct file_rules *rules, enum file_list list, const struct file_rule *like)
{
	struct file_rule *rule;
	STAILQ_FOREACH(rule, &rules->all, link)
		if (rule->list == list && file_rule_is_users(rule) && mean_one_path(rule, like))
			break;
	return rule;
}

/* Where a path is both allowed and denied, it is the one that wins: so `forget` undoes the command that had an effect.
 */
static const struct file_rule *find_to_forget(const struct file_rules *rules, const struct file_rule *denial)
{
	return denial->list == DENY_WRITE ? find(rules, DENY_WRITE, denial) ?: find(rules, ALLOW_WRITE, denial)
	                                  : find(rules, ALLOW_READ, denial) ?: find(rules, DENY_READ, denial);
}

/* Whether the rule is a pattern for that very path, and not for a folder above it. */
static bool matches(const struct file_rule *rule, const char *path)
{
	return rule->glob && file_rule_covers(rule, path) &&
	       !file_rule_covers(rule, path_parent(path, (char[PATH_MAX]){ "" }));
}

/* Landlock's rules for devices and for /proc cannot be changed, and no process could be moved to another root. */
bool file_change_can_reach(const char *path)
{
	return path[1] && !path_is_within(path, "/dev") && !path_is_within(path, "/proc");
}

static bool may_change(const struct file_rule *rule, const char *start)
{
	return file_change_can_reach(start) || (rule->glob && !start[1]);
}

static int refuse_as_fixed(const char *text, struct fault *fault)
{
	return fault_set(fault, 0, "starting the jail anew",
	                 "%s: the rules for /, /dev and /proc are fixed when a jail starts", text);
}

/* The gate ends the jail if it cannot apply a rule, so what can be foreseen is refused here. */
static int check_rule(const struct file_rule *rule, enum change_verb verb, struct fault *fault)
{
	char start[PATH_MAX], text[FILE_CHANGE_TEXT_MAX],
	        remedy[sizeof("if you mean that, name it: write:") + PATH_MAX];
	struct real_path real;
	real_path_find("/", file_rule_start(rule, start), NULL, &real);
	file_change_format(rule, text);
	if (!may_change(rule, real.text))
		return refuse_as_fixed(text, fault);
	if (real.obstacle && (verb == CHANGE_ALLOW || real.obstacle == ENAMETOOLONG || rule->glob))
		return fault_set(fault, real.obstacle, NULL, "cannot tell where %s leads", text);
	snprintf(remedy, sizeof(remedy), "if you mean that, name it: %s:%s", file_list_access(rule->list), real.text);
	if (verb == CHANGE_ALLOW && strcmp(real.text, rule->text) != 0)
		return fault_set(fault, 0, remedy, "a link, which may have been planted, takes %s to %s", text,
		                 real.text);
	if (rule->list == ALLOW_WRITE && listing_is_closed_by_owner(real.text))
		return fault_set(fault, EACCES, "chmod u+rx on it", "cannot search %s for names to protect", real.text);
	return 0;
}

/* No jail could start with such a rule, were it saved. */
static bool hides_work(const struct file_rule *denial, const struct file_rules *rules)
{
	struct real_path real;
	real_path_find("/", denial->text, NULL, &real);
	return denial->list == DENY_READ &&
	       (strcmp(real.text, rules->places.work) == 0 || matches(denial, rules->places.work));
}

int file_change_check(const struct file_change *change, enum change_verb verb, const struct file_rules *rules,
                      const char *jail_name, struct fault *fault)
{
	if (change->count && !rules->places.work)
		return fault_set(fault, 0, "starting the jail anew with --confine-files",
		                 "the jail %s has no file rules, so it can read and write all that you can", jail_name);
	if (change->count && verb != CHANGE_FORGET && rules->count + change->count > FILE_RULES_MAX)
		return fault_set(fault, 0, "starting the jail anew", "the jail would have had more than %d file rules",
		                 FILE_RULES_MAX);
	char text[FILE_CHANGE_TEXT_MAX], remedy[FAULT_TEXT_MAX];
	snprintf(remedy, sizeof(remedy), "jaild status %s, which lists the rules; jaild deny narrows a wider one",
	         jail_name);
	for (size_t i = 0; i < change->count; i++) {
		const struct file_rule *rule = change->rules[i];
		const struct file_rule *known = verb == CHANGE_FORGET ? find_to_forget(rules, rule) : NULL;
		if (verb != CHANGE_FORGET && check_rule(rule, verb, fault) < 0)
			return -EINVAL;
		if (verb == CHANGE_DENY && hides_work(rule, rules))
			return fault_set(fault, 0, "naming paths in it", "%s would hide the working folder",
			                 file_change_format(rule, text));
		if (verb == CHANGE_FORGET && !known)
			return fault_set(fault, 0, remedy, "the jail has no rule %s", file_change_format(rule, text));
		if (known && !may_change(known, simplified(known, (char[PATH_MAX]){ "" })))
			return refuse_as_fixed(file_change_format(rule, text), fault);
	}
	return 0;
}

static void forget(struct file_rules *rules, enum file_list list, const struct file_rule *like,
                   const struct file_change_hearer *hearer)
{
	for (const struct file_rule *rule; (rule = find(rules, list, like)); hearer->hear(hearer->owner, rule))
		file_rules_forget(rules, list, rule->text);
}

/* A rule of the settings does not count, since only a flag lifts a protection. */
static bool has(const struct file_rules *rules, const struct file_rule *like)
{
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &rules->all, link)
		if (rule->list == like->list && rule->origin == FROM_FLAG && rule->fixed == like->fixed &&
		    strcmp(rule->text, like->text) == 0)
			return true;
	return false;
}

static void warn_if_denied(const struct file_rules *rules, const struct file_rule *grant, struct warnings *warnings)
{
	const struct file_rule *rule;
	char text[FILE_CHANGE_TEXT_MAX];
	STAILQ_FOREACH(rule, &rules->all, link) {
		bool beats_write = rule->list == DENY_WRITE ? file_rule_covers(rule, grant->text)
		                                            : rule->list == DENY_READ && mean_one_path(rule, grant);
		if (grant->list == ALLOW_WRITE && file_rule_is_users(rule) && beats_write)
			warnings_add(warnings, "write:%s stays denied, since deny beats allow; first forget '%s'",
			             grant->text, file_change_format(rule, text));
		else if (rule->layer >= LAYER_MASKED && file_rule_covers(rule, grant->text))
			warnings_add(warnings, "%s stays hidden, since %s", grant->text,
			             rule->layer == LAYER_STATE ? "jaild keeps your answers there"
			                                        : "the settings mask it");
	}
}

static void warn_if_shown(const struct file_rules *rules, const struct file_rule *denial, struct warnings *warnings)
{
	const struct file_rule *rule;
	char text[FILE_CHANGE_TEXT_MAX];
	STAILQ_FOREACH(rule, &rules->all, link)
		if (rule->list == ALLOW_READ && rule->layer == LAYER_GIVEN && file_rule_is_users(rule) &&
		    (matches(rule, denial->text) || matches(denial, rule->text)))
			warnings_add(warnings, "%s stays readable, since a rule shows it; first forget '%s'",
			             rule->glob ? denial->text : rule->text, file_change_format(rule, text));
}

/* A path that is both hidden and shown is shown, so a denial of reads has to take the grant's place. */
void file_change_apply(struct file_change *change, enum change_verb verb, struct file_rules *rules,
                       const struct file_change_hearer *hearer)
{
	for (struct file_rule **rule = change->rules; rule < change->rules + change->count; rule++) {
		const struct file_rule *known = verb == CHANGE_FORGET ? find_to_forget(rules, *rule) : NULL;
		if (known)
			forget(rules, known->list, *rule, hearer);
		if (verb == CHANGE_DENY && (*rule)->list == DENY_READ) {
			forget(rules, ALLOW_READ, *rule, hearer);
			warn_if_shown(rules, *rule, hearer->warnings);
		}
		if (verb == CHANGE_ALLOW && has(rules, *rule)) /* the start may have left it out, for a link */
			forget(rules, (*rule)->list, *rule, hearer);
		if (verb == CHANGE_ALLOW)
			warn_if_denied(rules, *rule, hearer->warnings);
		if (verb == CHANGE_FORGET || has(rules, *rule))
			continue;
		file_rules_append(rules, *rule);
		hearer->hear(hearer->owner, *rule);
		*rule = NULL;
	}
}

static void ignore(const void *owner, const struct file_rule *rule)
{
}

void file_change_add_saved(struct file_rules *rules, struct file_rule *rule)
{
	if (rule->list == DENY_READ)
		forget(rules, ALLOW_READ, rule, &(struct file_change_hearer){ ignore });
	file_rules_append(rules, rule);
}

void file_change_free(struct file_change *change)
{
	for (size_t i = 0; i < change->count; i++)
		if (change->rules[i])
			file_rule_free(change->rules[i]);
	free(change->rules);
	*change = (struct file_change){ 0 };
}
