#include "agents/whole/folders.h"

#include "common/fd.h"
#include "common/listing.h"
#include "common/path.h"
#include "policy/explain.h"
#include "policy/files/caches.h"

#include <errno.h>
#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DATABASE_NAME "jailed" /* which the host's folder lacks */

enum {
	LINK_DEPTH_MAX = 2, /* links are sought among the settings, and in those that are folders */
	SETTINGS_SIZE_MAX = 16 * 1024 * 1024,
};

static int find_folder(const struct agent_folder *folder, const struct file_places *places, struct real_path *out,
                       struct fault *fault)
{
	const char *moved = getenv(folder->variable) ?: "";
	if (!moved[0] && !places->home)
		return fault_set(fault, 0, NULL, "neither HOME nor %s is set", folder->variable);
	char path[2 * PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s", moved[0] ? moved : folder->base[0] ? folder->base : ".", folder->name);
	real_path_find(moved[0] ? places->work : places->home, path, NULL, out);
	return out->obstacle ? fault_set(fault, out->obstacle, NULL, "cannot find the agent's folder %s", path) : 0;
}

/* Its links are left for the survey, which doubts those that a jail could have planted. */
static bool next_entry(const char *folder, struct bytes *names, char out[PATH_MAX])
{
	struct bytes name;
	return bytes_word(names, " ", &name) && snprintf(out, PATH_MAX, "%s/%.*s", folder, BYTES_ARGS(name)) < PATH_MAX;
}

/* The agent needs these of its own stores of keys. */
static int show(struct file_rules *rules, const char *folder, const char *names, struct fault *fault)
{
	struct file_spelling showing = { ALLOW_READ, FROM_PRESET, "/", true, LAYER_KEYS };
	char path[PATH_MAX];
	for (struct bytes rest = bytes_of(names ?: ""); next_entry(folder, &rest, path);)
		if (file_rules_add(rules, showing, path, fault) < 0)
			return -EINVAL;
	return 0;
}

struct link_search {
	struct file_rules *rules;
	const char *names; /* a pattern */
	int depth;
	struct fault *fault;
	int *result;
};

/* A setting is often a link into a project of dotfiles or skills, where no private copy would cover it. */
static bool protect_link(void *owner, const char *path, const char *name, mode_t type)
{
	struct link_search *search = owner;
	struct link_search below = { search->rules, "*", search->depth + 1, search->fault, search->result };
	if (fnmatch(search->names, name, FNM_EXTMATCH) != 0)
		return true;
	if (S_ISLNK(type))
		*search->result = file_rules_protect(search->rules, path, search->fault);
	else if (S_ISDIR(type) && below.depth < LINK_DEPTH_MAX)
		listing_each(path, protect_link, &below);
	return *search->result == 0;
}

/* jaild switches the agent's own sandbox off, so the jail takes that setting over. */
static int adopt_read_only(const struct agent_folder *folder, const char *path, struct file_rules *rules,
                           struct fault *fault)
{
	char file[PATH_MAX];
	AUTO_FREE char *text = NULL;
	regex_t pattern;
	if (!folder->read_only.file || !path_join(path, folder->read_only.file, file) ||
	    file_read(file, SETTINGS_SIZE_MAX, &text) <= 0)
		return 0;
	if (regcomp(&pattern, folder->read_only.pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return fault_no_memory(fault);
	if (regexec(&pattern, text, 0, NULL, 0) == 0) {
		rules->lists_every_writable = true;
		warnings_add(rules->warnings, "%s says read-only, so writing in the project needs --allow-write .",
		             file);
	}
	regfree(&pattern);
	return 0;
}

int agent_folders_prepare(const struct whole_agent *agent, struct options *options, struct fault *fault)
{
	struct file_rules *rules = &options->files.rules;
	struct real_path real;
	int result = agent->protects ? file_rules_protect(rules, agent->protects, fault) : 0;
	options->files.private_folders.needs_storage = true;
	for (const struct agent_folder *folder = agent->folders; result == 0 && folder->variable; folder++) {
		if (find_folder(folder, &rules->places, &real, fault) < 0)
			return -EINVAL;
		if (!options->user.is_set) /* or it would be root's */
			folder_make(real.text);
		listing_each(real.text, protect_link,
		             &(struct link_search){ rules, folder->settings ?: "", 0, fault, &result });
		result = result ?: show(rules, real.text, folder->logins, fault);
		result = result ?: show(rules, real.text, folder->unseen, fault);
		result = result ?: adopt_read_only(folder, real.text, rules, fault);
	}
	return result;
}

/* A rule for a folder above, such as the home, does not say that the agent's own settings are meant. */
static int add_overlay(const struct agent_folder *folder, const char *path, struct file_options *files,
                       struct fault *fault)
{
	struct file_verdict verdict = file_plan_judge(&files->plan, path);
	bool is_writable = verdict.access == ACCESS_WRITABLE && verdict.node;
	if (is_writable && (verdict.node->marks & MARK_PRIVATE || strcmp(verdict.node->path, path) == 0))
		return 0;
	if (files->private_folders.storage && caches_add_overlay(&files->plan, &files->rules, path, folder->settings) &&
	    private_folders_find_holder(&files->plan, path) &&
	    file_plan_judge(&files->plan, path).access == ACCESS_WRITABLE)
		return 0;
	char remedy[FAULT_TEXT_MAX];
	explain_put_advice(remedy, sizeof(remedy),
	                   "making it, and having no rule deny it; or, to let the jail change it: --allow-write", path);
	return fault_set(fault, 0, remedy, "cannot give the agent a private copy of its folder %s", path);
}

static void warn_of_logins(const struct agent_folder *folder, const char *path, struct file_options *files)
{
	char login[PATH_MAX];
	struct real_path real;
	for (struct bytes names = bytes_of(folder->logins ?: ""); next_entry(path, &names, login);) {
		real_path_find("/", login, NULL, &real);
		if (real.type && file_plan_judge(&files->plan, real.text).access != ACCESS_HIDDEN)
			warnings_add(
			        files->rules.warnings,
			        "every command can read the login in %s, and use it or send it to an allowed host; "
			        "to avoid that, use an API key in a variable, and --deny-read that file",
			        login);
	}
}

int agent_folders_add(const struct whole_agent *agent, struct options *options, struct fault *fault)
{
	struct file_options *files = &options->files;
	struct real_path real, unseen;
	char database[PATH_MAX];
	for (const struct agent_folder *folder = agent->folders; folder->variable; folder++) {
		if (find_folder(folder, &files->rules.places, &real, fault) < 0 ||
		    add_overlay(folder, real.text, files, fault) < 0)
			return -EINVAL;
		warn_of_logins(folder, real.text, files);
		if (folder->unseen) {
			real_path_find(real.text, folder->unseen, NULL, &unseen);
			caches_add_empty(&files->plan, &files->rules, &unseen);
		}
		if (folder->database && private_folders_find_holder(&files->plan, real.text) &&
		    path_join(real.text, DATABASE_NAME, database))
			private_folders_set_variable(&files->plan, folder->database, database, false);
	}
	return file_plan_check(&files->plan, fault);
}
