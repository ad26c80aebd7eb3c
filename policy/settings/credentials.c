#include "policy/settings/credentials.h"

#include "common/fd.h"
#include "common/json_fields.h"
#include "common/path.h"
#include "common/wipe.h"
#include "policy/files/key_stores.h"
#include "policy/files/real_path.h"
#include "policy/files/redaction.h"
#include "policy/masking.h"
#include "policy/settings/extraction.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#define JWT_PATTERN "(eyJ[\\w-]+\\.[\\w-]+\\.[\\w-]*)"

enum {
	HOSTS_TEXT_MAX = 4096,
};

struct masking {
	const struct reader *reader;
	json_t *entry;
	const char *name;
	char hosts[HOSTS_TEXT_MAX]; /* with commas between */
	struct fault why;           /* it cannot be masked. With no cause, there is nothing to say */
	bool is_fatal;
};

/* `known` holds for an entry that has no list, and may be NULL. */
static int find_hosts(struct masking *masking, const char *known)
{
	json_t *list = json_object_get(masking->entry, "injectHosts"), *host;
	size_t index, length = (size_t)snprintf(masking->hosts, HOSTS_TEXT_MAX, "%s", known && !list ? known : "");
	json_array_foreach(list, index, host) {
		length += (size_t)snprintf(masking->hosts + length, HOSTS_TEXT_MAX - length, "%s,",
		                           json_string_value(host) ?: "");
		if (length >= HOSTS_TEXT_MAX)
			return fault_set(&masking->why, 0, NULL, "its \"injectHosts\" have over %d bytes",
			                 HOSTS_TEXT_MAX);
	}
	return length ? 0 : fault_set(&masking->why, 0, NULL, "it has no \"injectHosts\" that may get it");
}

/* The request has the whole entry, so that any change to it is asked about again. */
static int ask(const struct masking *masking, const char *subject)
{
	AUTO_FREE char *text = json_dumps(masking->entry, JSON_COMPACT | JSON_SORT_KEYS);
	return text && reader_may_grant(masking->reader, "let commands use %s, masked as %s", subject, text) ? 0
	                                                                                                     : -EPERM;
}

static int add_secret(void *owner, struct bytes value)
{
	struct masking *masking = owner;
	return secrets_add(&masking->reader->settings->secrets, masking->name, value, masking->hosts, &masking->why);
}

static int extract(struct masking *masking, json_t *pattern, const char *text)
{
	masking->is_fatal = field_is(masking->entry, "onExtractNoMatch", "error");
	return extraction_each(pattern ? json_string_value(pattern) ?: "" : JWT_PATTERN, text, add_secret, masking,
	                       &masking->why);
}

static int conclude(const struct masking *masking, int result, const char *what_instead)
{
	if (result < 0 && masking->is_fatal)
		return fault_set(masking->reader->fault, 0, masking->why.remedy, "cannot mask %s: %s", masking->name,
		                 masking->why.cause);
	if (result < 0 && masking->why.cause[0])
		reader_warn(masking->reader, "%s is %s, not masked: %s", masking->name, what_instead,
		            masking->why.cause);
	return result == 0;
}

/* One that is not set is denied too, since `jaild exec` or an agent may bring it in later. */
static int mask_variable(struct masking *masking)
{
	const char *name = masking->name, *value = getenv(name);
	struct secrets *secrets = &masking->reader->settings->secrets;
	if (!json_object_get(masking->entry, "injectHosts") && secrets_have_variable(secrets, name))
		return 0;
	if (find_hosts(masking, secrets_known_hosts(name)) < 0 || ask(masking, name) < 0 || !value)
		return -EINVAL;
	json_t *pattern = json_object_get(masking->entry, "extract");
	return pattern && !json_object_get(masking->entry, "decode")
	               ? extract(masking, pattern, value)
	               : secrets_add_variable(secrets, name, masking->hosts, &masking->why);
}

int credentials_mask_variable(const struct reader *reader, json_t *entry, const char *name)
{
	struct file_rules *rules = reader->rules;
	if (rules->running)
		return file_rules_is_masked(rules->running, name);
	struct masking masking = { reader, entry, name };
	int result = conclude(&masking, mask_variable(&masking), "unset");
	if (result <= 0)
		return result;
	rules->masked_variables = rules->masked_variables ?: json_array();
	return json_array_append(rules->masked_variables, entry) < 0 ? fault_no_memory(reader->fault) : 1;
}

/* The line of one that is too short or too long is left out, as it would be without the entry. */
static bool add_token(void *owner, struct bytes value)
{
	return value.len >= SECRET_LENGTH_MIN && value.len <= SECRET_LENGTH_MAX && add_secret(owner, value) == 0;
}

/* Adds the file's secrets, and gives the rule the text to show. */
static int mask_text(struct masking *masking, const char *path, const char *text, struct file_rule *rule)
{
	json_t *pattern = json_object_get(masking->entry, "extract");
	bool extracts = pattern || json_object_get(masking->entry, "decode");
	const char *words = extracts ? NULL : key_stores_find_words(masking->reader->rules, path, text);
	AUTO_WIPE char *shown = words ? redaction_make(text, words, false, add_token, masking) : strdup(text);
	if (!shown)
		return fault_no_memory(&masking->why);
	if (extracts)
		extract(masking, pattern, text);
	else if (!words)
		add_secret(masking, bytes_trim(bytes_of(text)));
	if (masking->why.cause[0])
		return -EINVAL;
	mask(&masking->reader->settings->secrets, EVERY_SECRET, shown, strlen(shown));
	return (rule->stand_in = strdup(shown)) ? 0 : fault_no_memory(&masking->why);
}

static int mask_file(struct masking *masking, struct file_rule *rule)
{
	const char *work = masking->reader->rules->places.work;
	struct real_path real;
	real_path_find("/", rule->text, NULL, &real);
	if (find_hosts(masking, NULL) < 0 || ask(masking, real.text) < 0 || (!real.type && !rule->glob))
		return -EINVAL;
	if (real.obstacle || !S_ISREG(real.type))
		return fault_set(&masking->why, 0, NULL, "it is not one regular file");
	if (path_is_within(rule->text, work) && !path_is_within(real.text, work))
		return fault_set(&masking->why, 0, NULL, "a link, which may have been planted, takes it to %s",
		                 real.text);
	AUTO_WIPE char *text = NULL;
	ssize_t length = file_read(real.text, MASKED_FILE_MAX, &text);
	if (length < 0 || strlen(text) != (size_t)length)
		return fault_set(&masking->why, 0, NULL, "it cannot be read as a text of up to %d MiB",
		                 MASKED_FILE_MAX >> 20);
	return mask_text(masking, real.text, text, rule);
}

static bool masks_file(const struct file_rules *rules, const char *path)
{
	const struct file_rule *rule;
	STAILQ_FOREACH(rule, &rules->all, link)
		if (rule->layer == LAYER_MASKED && strcmp(rule->text, path) == 0)
			return true;
	return false;
}

int credentials_mask_file(const struct reader *reader, json_t *entry, struct file_spelling spelling)
{
	struct file_rules *rules = reader->rules;
	struct masking masking = { reader, entry, field_text(entry, "path") };
	spelling.layer = LAYER_MASKED;
	spelling.is_literal = field_is_true(entry, "literal");
	struct file_rule *rule = file_rules_parse(rules, spelling, masking.name, &(struct fault){ 0 });
	if (!rule)
		return 0;
	rule->file = reader->file;
	int result = rules->running ? masks_file(rules->running, rule->text)
	                            : conclude(&masking, mask_file(&masking, rule), "hidden");
	if (rule->stand_in)
		file_rules_append(rules, rule);
	else
		file_rule_free(rule);
	return result;
}
