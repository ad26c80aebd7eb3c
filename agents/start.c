#include "agents/start.h"

#include "agents/url.h"
#include "common/path.h"
#include "jaild/control/address.h"
#include "policy/files/real_path.h"
#include "policy/saved_rules.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
	STEM_MAX = 40,
	NAMESAKES_MAX = 1000,
	/* A shorter value is often a placeholder, such as "lm-studio", which must not be replaced in commands. */
	KEY_LENGTH_MIN = 20,
};

/* The folder's name, as far as a jail's can hold it. */
static void make_stem(const char *work, char out[STEM_MAX + 1])
{
	size_t length = 0;
	for (const char *at = strrchr(work, '/') + 1; *at && length < STEM_MAX; at++)
		if (isalnum((unsigned char)*at) || (length && strchr("._-", *at)))
			out[length++] = *at;
	snprintf(out + length, STEM_MAX + 1 - length, "%s", length ? "" : "agent");
}

int agent_claim_name(struct options *options, const char *work, pid_t starter, struct fault *fault)
{
	if (options->name)
		return address_claim(options->name, starter, fault);
	static char name[JAIL_NAME_MAX + 1];
	char stem[STEM_MAX + 1];
	make_stem(work, stem);
	options->name = name;
	int result = -EADDRINUSE;
	for (int number = 1; result == -EADDRINUSE && number <= NAMESAKES_MAX; number++) {
		snprintf(name, sizeof(name), number == 1 ? "%s" : "%s-%d", stem, number);
		result = address_claim(name, starter, fault);
	}
	return result;
}

/* A path such as "." in a settings file is meant for projects, and says nothing about the home. */
static bool is_explicit_about(const struct file_rule *rule, const char *folder)
{
	struct real_path real;
	real_path_find("/", rule->text, NULL, &real);
	return (rule->list == ALLOW_WRITE || rule->list == DENY_WRITE) && !rule->glob &&
	       (rule->origin == FROM_FLAG || (rule->file && rule->file->is_trusted && !rule->is_relative)) &&
	       path_is_within(folder, real.text);
}

/* The working folder is writable. In the home that would be every file which the user's other programs run. */
static int check_working_folder(const struct file_rules *rules, struct fault *fault)
{
	const struct file_places *places = &rules->places;
	if (places->work[1] && !(places->home && path_is_within(places->home, places->work)) &&
	    !(places->account_home && path_is_within(places->account_home, places->work)))
		return 0;
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &rules->all, link)
		if (is_explicit_about(rule, places->work))
			return 0;
	return fault_set(fault, 0, "starting in a project's folder or, if you mean that: jaild agent --allow-write .",
	                 "the working folder is %s, so commands could write all your files", places->work);
}

int agent_settle(struct options *options, const char *work, struct fault *fault)
{
	json_auto_t *saved = saved_rules_load(work, fault);
	if (!saved)
		return -EINVAL;
	options->files.confines = true;
	int result = options_add_saved(options, saved, fault) ?: options_settle(options, fault);
	result = result ?: file_options_read(&options->files, &options->settings, &options->user, fault);
	result = result ?: saved_rules_add_files(saved, &options->files.rules, fault);
	return result ?: check_working_folder(&options->files.rules, fault);
}

/* A key may also go to the server that the user's own variables send its clients to. */
static int add_secret(struct options *options, const struct known_secret *known, struct fault *fault)
{
	struct secrets *secrets = &options->settings.secrets;
	const struct file_rules *rules = &options->files.rules;
	if (rules->shows_keys || secrets_have_variable(secrets, known->name) ||
	    file_rules_is_hidden(rules, known->name) ||
	    bytes_trim(bytes_of(getenv(known->name) ?: "")).len < KEY_LENGTH_MIN)
		return 0;
	struct url url;
	if (!known->url || !url_parse(getenv(known->url) ?: "", "http", &url))
		return secrets_add_variable(secrets, known->name, known->hosts, fault);
	char server[DESTINATION_TEXT_MAX], hosts[RULE_TEXT_MAX];
	snprintf(hosts, sizeof(hosts), "%s,%s", known->hosts, url_format_host(&url, server));
	if (url.is_plain && url.to.kind != HOST_LOCALHOST)
		warnings_add(&options->settings.warnings, "%s has no TLS, so %s gets only a stand-in for %s; use https",
		             known->url, server, known->name);
	return secrets_add_variable(secrets, known->name, hosts, fault);
}

int agent_survey(struct options *options, struct fault *fault)
{
	for (const struct known_secret *known = known_secrets; known->name; known++)
		if (add_secret(options, known, fault) < 0)
			return -EINVAL;
	return file_options_survey(&options->files, &options->settings, &options->user,
	                           SURVEY_FOR_JAIL | (options->quiet ? SURVEY_QUIETLY : 0), fault);
}
