#include "jaild/cli/file_options.h"

#include "policy/files/caches.h"
#include "policy/files/real_path.h"
#include "policy/files/survey.h"
#include "policy/settings/load.h"
#include "policy/settings/path_rules.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int file_options_add(struct file_options *files, enum file_list list, const char *path, struct fault *fault)
{
	struct file_flag *grown = reallocarray(files->flags, files->flag_count + 1, sizeof(*grown));
	if (!grown)
		return fault_no_memory(fault);
	files->flags = grown;
	files->flags[files->flag_count++] = (struct file_flag){ list, path };
	files->confines = true;
	return 0;
}

/* Returns false if memory ran out. */
static bool keep_real_path(const char *folder, const char *path, char **out)
{
	struct real_path real;
	real_path_find(folder, path, NULL, &real);
	return real.obstacle || (*out = strdup(real.text));
}

/* From the file alone, since a name service may stall. Returns false if memory ran out. */
static bool keep_account_home(struct file_options *files, uid_t uid)
{
	FILE *accounts = fopen("/etc/passwd", "re");
	if (!accounts)
		return true;
	const struct passwd *entry;
	while ((entry = fgetpwent(accounts)) && entry->pw_uid != uid)
		continue;
	fclose(accounts);
	if (!entry || entry->pw_dir[0] != '/' || (files->home && strcmp(entry->pw_dir, files->home) == 0))
		return true;
	return keep_real_path("/", entry->pw_dir, &files->account_home);
}

int file_options_find_places(struct file_options *files, const struct user *user, struct file_places *out,
                             struct fault *fault)
{
	if (!(files->work = getcwd(NULL, 0)))
		return fault_set(fault, errno, NULL, "cannot find the working folder");
	const char *home = user->is_set ? user->home : getenv("HOME"), *claude = getenv("CLAUDE_CONFIG_DIR");
	bool is_kept = !home || home[0] != '/' || keep_real_path("/", home, &files->home);
	if (claude && claude[0])
		is_kept &= keep_real_path(files->work, claude, &files->claude_home);
	else if (files->home)
		is_kept &= keep_real_path(files->home, ".claude", &files->claude_home);
	is_kept &= keep_account_home(files, user_uid(user));
	*out = (struct file_places){ files->work, files->home, files->claude_home, files->account_home };
	return is_kept ? 0 : fault_no_memory(fault);
}

int file_options_read(struct file_options *files, struct settings *settings, const struct user *user,
                      struct fault *fault)
{
	struct file_places places;
	if (file_options_find_places(files, user, &places, fault) < 0)
		return -EINVAL;
	struct file_rules *rules = &files->rules;
	file_rules_init(rules, &places, &settings->warnings);
	for (const struct file_flag *flag = files->flags; flag < files->flags + files->flag_count; flag++)
		if (file_rules_add(rules, (struct file_spelling){ flag->list, FROM_FLAG, files->work }, flag->path,
		                   fault) < 0)
			return fault_locate(fault, "--%s", file_list_flags[flag->list]);
	return settings_read_files(settings, rules, fault);
}

static int make_plan(struct file_options *files, const struct survey_facts *facts, struct fault *fault)
{
	struct private_folders *own = files->plan.private_folders = &files->private_folders;
	own->uid = facts->command.uid;
	own->gid = facts->command.gid;
	if (files->has_private_caches || own->needs_storage)
		caches_find_storage(own, &files->rules, facts->command.needs_folder);
	files->rules.caches_storage = files->has_private_caches ? own->storage : NULL;
	if (survey_make_plan(&files->rules, facts, &files->plan, fault) < 0)
		return -EINVAL;
	temporary_add_runtime(&files->plan, &files->rules);
	if (files->rules.caches_storage)
		caches_add(&files->plan, &files->rules);
	return file_plan_check(&files->plan, fault);
}

int file_options_survey(struct file_options *files, struct settings *settings, const struct user *user, unsigned flags,
                        struct fault *fault)
{
	struct temporary_owner command = { user_uid(user), user->is_set ? user->gid : getegid(),
		                           flags & SURVEY_FOR_JAIL };
	struct survey_facts facts = { &settings->policy.allow, settings->files, command, flags & SURVEY_QUIETLY };
	files->plan.learning = settings->policy.learning;
	if (make_plan(files, &facts, fault) < 0)
		return -EINVAL;
	struct file_verdict null = file_plan_judge(&files->plan, "/dev/null");
	if (settings->policy.jail_name && null.access != ACCESS_WRITABLE && null.rule)
		return fault_set(fault, 0, "naming other devices one by one",
		                 "the rule for %s covers /dev/null, which a named jail cannot do without",
		                 null.rule->text);
	path_rules_note_hidden(settings, &files->rules, &files->plan);
	return 0;
}

void file_options_forget(struct file_options *files)
{
	file_plan_free(&files->plan);
	file_rules_free(&files->rules);
	private_folders_free(&files->private_folders);
	free(files->work);
	free(files->home);
	free(files->claude_home);
	free(files->account_home);
}
