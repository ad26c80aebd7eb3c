#include "jaild/learn.h"

#include "common/fd.h"
#include "nsbridge/policy/document.h"
#include "nsbridge/policy/explain.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	NEW_FILE_MODE = 0666,
	DRAFT_PATH_MAX = PATH_MAX + sizeof(".XXXXXX")
};

/* Makes an empty file beside the target, with the mode that the target has or would get. */
static int open_draft(const char *target, char draft[DRAFT_PATH_MAX])
{
	struct stat old;
	bool exists = stat(target, &old) == 0;
	if (exists && !S_ISREG(old.st_mode))
		return S_ISDIR(old.st_mode) ? -EISDIR : -EINVAL;
	snprintf(draft, DRAFT_PATH_MAX, "%s.XXXXXX", target);
	int fd = target[0] ? mkostemp(draft, O_CLOEXEC) : -1;
	if (fd < 0)
		return target[0] ? -errno : -ENOENT;
	mode_t mask = umask(0);
	umask(mask);
	fchmod(fd, exists ? old.st_mode & ACCESSPERMS : NEW_FILE_MODE & ~mask);
	return fd;
}

static int cannot_write(const struct learn *learn, int error, struct fault *fault)
{
	return fault_set(fault, error, "a regular file in a folder that you can write to", "--learn: cannot write '%s'",
	                 learn->path);
}

/* The user's own settings file may hold much more than rules. */
static const char *key_to_be_lost(json_t *old)
{
	const char *key;
	json_t *value;
	json_object_foreach(old, key, value)
		if (strcmp(key, "network") != 0)
			return key;
	return json_object_get(json_object_get(old, "network"), "parentProxy") ? "parentProxy" : NULL;
}

static int check_old_file(const struct learn *learn, struct fault *fault)
{
	AUTO_FREE char *text = NULL;
	ssize_t length = file_read(learn->target, SETTINGS_FILE_MAX, &text);
	json_t *old =
	        length > 0 ? document_parse((struct bytes){ (const uint8_t *)text, (size_t)length }, fault) : NULL;
	const char *key = key_to_be_lost(old);
	int result = key ? fault_set(fault, 0, "learning into a new file",
	                             "--learn: replacing '%s' would lose its \"%s\"", learn->path, key)
	                 : 0;
	json_decref(old);
	return result;
}

static bool is_discarded(const struct learn *learn)
{
	return strcmp(learn->path, "/dev/null") == 0;
}

int learn_open(struct learn *learn, const char *path, const struct settings *settings, struct fault *fault)
{
	*learn = (struct learn){ .path = path, .settings = settings };
	char draft[DRAFT_PATH_MAX];
	if (is_discarded(learn))
		return 0;
	if (!realpath(path, learn->target))
		snprintf(learn->target, sizeof(learn->target), "%s", path);
	AUTO_CLOSE int fd = open_draft(learn->target, draft);
	if (fd < 0)
		return cannot_write(learn, -fd, fault);
	unlink(draft);
	const struct ruleset *given = &settings->policy.allow;
	int result = check_old_file(learn, fault);
	for (size_t i = 0; result == 0 && i < given->count; i++)
		result = ruleset_add(&learn->allow, &given->entries[i].rule, fault);
	return result;
}

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

void learn_event(struct learn *learn, const struct message *event)
{
	char subject[RULE_TEXT_MAX];
	if (event->reason != REASON_LEARNED || tfind(explain_subject(event, subject), &learn->seen, compare))
		return;
	struct rule rule;
	struct rule_strings strings;
	struct fault fault;
	/* The jail chooses the names: one that reads as another rule, such as a path with a blank at its end, is left
	 * out. */
	json_t *as_text = json_string(subject);
	if (as_text && rule_parse(bytes_of(subject), &rule, &strings, &fault) == 0 && strcmp(rule.text, subject) == 0 &&
	    ruleset_add(&learn->allow, &rule, &fault) == 0)
		tsearch(learn->allow.entries[learn->allow.count - 1].rule.text, &learn->seen, compare);
	else
		learn->missed++;
	json_decref(as_text);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int append(json_t *network, const char *key, json_t *item)
{
	if (!json_object_get(network, key))
		json_object_set_new(network, key, json_array());
	return json_array_append_new(json_object_get(network, key), item);
}

/* Returns 0, or -1 if a rule is missing: memory ran out, or its path is not UTF-8. */
static int put_rules(json_t *network, const struct ruleset *set, bool are_denials)
{
	AUTO_FREE const char **texts = calloc(set->count + 1, sizeof(*texts));
	if (!texts)
		return -1;
	for (size_t i = 0; i < set->count; i++)
		texts[i] = set->entries[i].rule.text;
	qsort(texts, set->count, sizeof(*texts), compare_texts);
	int result = 0;
	for (size_t i = 0; i < set->count; i++) {
		if (are_denials)
			result |= append(network, "deniedDomains", json_string(texts[i]));
		else if (strcmp(texts[i], "unix:*") == 0)
			result |= json_object_set_new(network, "allowAllUnixSockets", json_true());
		else if (strncmp(texts[i], "unix:/", strlen("unix:/")) == 0)
			result |= append(network, "allowUnixSockets", json_string(texts[i] + strlen("unix:")));
		else
			result |= append(network, "allowedDomains", json_string(texts[i]));
	}
	return result;
}

static int put_publications(json_t *network, const struct publications *list)
{
	int result = 0;
	for (const struct publication *item = list->items; item < list->items + list->count; item++) {
		char address[ADDRESS_TEXT_MAX], host[DESTINATION_TEXT_MAX];
		host_port_format(item->on_loopback ? "localhost" : address_format(&item->host.address, address),
		                 item->host.port, host);
		result |= append(network, "publish", json_sprintf("%s:%u", host, item->jail_port));
	}
	return result;
}

static int save(const char *path, const json_t *root)
{
	char draft[DRAFT_PATH_MAX];
	AUTO_FREE char *text = json_dumps(root, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_ENSURE_ASCII);
	if (!text || strlen(text) >= SETTINGS_FILE_MAX)
		return text ? -EFBIG : -ENOMEM;
	AUTO_CLOSE int fd = open_draft(path, draft);
	if (fd < 0)
		return fd;
	if (dprintf(fd, "%s\n", text) >= 0 && fsync(fd) == 0 && rename(draft, path) == 0)
		return 0;
	int error = errno;
	unlink(draft);
	return -error;
}

int learn_write(struct learn *learn, struct fault *fault)
{
	if (is_discarded(learn))
		return 0;
	json_t *root = json_pack("{s:{s:[]}}", "network", "allowedDomains"),
	       *network = json_object_get(root, "network");
	int result = put_rules(network, &learn->allow, false) ||
	                             put_rules(network, &learn->settings->policy.deny, true) ||
	                             put_publications(network, &learn->settings->publications)
	                     ? -EILSEQ
	                     : save(learn->target, root);
	json_decref(root);
	return result < 0 ? cannot_write(learn, -result, fault) : 0;
}
