#include "agents/whole/folders.h"

#include "common/path.h"
#include "policy/explain.h"
#include "policy/files/caches.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DATABASE_NAME "jailed" /* which the host's folder lacks */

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
static bool next_login(const char *folder, struct bytes *names, char out[PATH_MAX])
{
	struct bytes name;
	return bytes_word(names, " ", &name) && snprintf(out, PATH_MAX, "%s/%.*s", folder, BYTES_ARGS(name)) < PATH_MAX;
}

int agent_folders_prepare(const struct whole_agent *agent, struct options *options, struct fault *fault)
{
	struct file_rules *rules = &options->files.rules;
	struct file_spelling showing = { ALLOW_READ, FROM_PRESET, "/", true, LAYER_KEYS };
	struct real_path real;
	char login[PATH_MAX];
	options->files.private_folders.needs_storage = true;
	for (const struct agent_folder *folder = agent->folders; folder->variable; folder++) {
		if (find_folder(folder, &rules->places, &real, fault) < 0)
			return -EINVAL;
		if (!options->user.is_set) /* or it would be root's */
			private_folders_make_on_host(real.text);
		for (struct bytes names = bytes_of(folder->logins ?: ""); next_login(real.text, &names, login);)
			if (file_rules_add(rules, showing, login, fault) < 0)
				return -EINVAL;
	}
	return 0;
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
	for (struct bytes names = bytes_of(folder->logins ?: ""); next_login(path, &names, login);) {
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
