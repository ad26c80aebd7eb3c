#include "policy/describe.h"

#include "common/text.h"

json_t *describe_text(const char *text)
{
	char safe[4 * PATH_MAX];
	return json_string(text) ?: json_string(text_escape(text, safe, sizeof(safe)));
}

/* A list that lacks an entry would mislead, so it becomes NULL. */
static void append(json_t **list, const char *text)
{
	if (json_array_append_new(*list, describe_text(text)) == 0)
		return;
	json_decref(*list);
	*list = NULL;
}

static json_t *list_rules(const struct ruleset *set, const struct ruleset *except)
{
	json_t *list = json_array();
	for (size_t i = 0; i < set->count; i++)
		if (!except || !ruleset_has(except, &set->entries[i].rule))
			append(&list, set->entries[i].rule.text);
	return list;
}

/* The rule that allowed datagram sockets may be gone, or be denied, but they can still be made. */
static json_t *list_allowed(const struct policy *policy)
{
	json_t *list = list_rules(&policy->allow, NULL);
	if (policy->had_datagrams && !policy_judge_datagrams(policy).allowed &&
	    !ruleset_find_kind(&policy->allow, RULE_DATAGRAMS, 0, false))
		append(&list, "unixgram:*");
	return list;
}

static json_t *list_publications(const struct publications *publications)
{
	json_t *list = json_array();
	for (size_t i = 0; i < publications->count; i++)
		append(&list, publication_format(&publications->items[i], (char[PUBLICATION_TEXT_MAX]){ "" }));
	return list;
}

json_t *describe_secrets(const struct secrets *secrets)
{
	json_t *list = json_array();
	for (const struct secret *secret = secrets->items; secret < secrets->items + secrets->count; secret++) {
		char text[2 * PATH_MAX];
		size_t used = (size_t)snprintf(text, sizeof(text), "%s", secret->name);
		for (size_t i = 0; i < secret->hosts.count && used < sizeof(text); i++)
			used += (size_t)snprintf(text + used, sizeof(text) - used, "%c%s", i ? ',' : '@',
			                         secret->hosts.entries[i].rule.text);
		append(&list, text);
	}
	return list;
}

static json_t *list_paths(const struct file_rules *files, enum file_list wanted)
{
	json_t *list = json_array();
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &files->all, link)
		if (rule->list == wanted && file_rule_is_users(rule))
			append(&list, rule->text);
	return list;
}

static json_t *describe_files(const struct file_rules *files)
{
	if (!files)
		return json_null();
	json_t *caches =
	        files->caches_storage ? json_pack("{s:o}", "folder", describe_text(files->caches_storage)) : NULL;
	return json_pack("{s:o, s:o, s:o, s:o, s:o?}",                  //
	                 "allow_write", list_paths(files, ALLOW_WRITE), //
	                 "deny_write", list_paths(files, DENY_WRITE),   //
	                 "deny_read", list_paths(files, DENY_READ),     //
	                 "allow_read", list_paths(files, ALLOW_READ),   //
	                 "private_caches", caches);
}

json_t *describe_rules(const struct settings *settings, enum name_checking checking, const struct file_rules *files)
{
	const struct policy *policy = &settings->policy;
	return json_pack("{s:s?, s:b, s:b, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", //
	                 "name", policy->jail_name,                             //
	                 "learning", policy->learning,                          //
	                 "check_tls_name", checking == NAME_CHECKING_STRICT,    //
	                 "no_check_tls_name", checking == NAME_CHECKING_OFF,    //
	                 "allow", list_allowed(policy),                         //
	                 "deny", list_rules(&policy->deny, &policy->quiet),     //
	                 "deny_quietly", list_rules(&policy->quiet, NULL),      //
	                 "secrets", describe_secrets(&settings->secrets),       //
	                 "publish", list_publications(&settings->publications), //
	                 "files", describe_files(files));
}
