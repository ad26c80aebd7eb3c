/*
 * The file that --learn replaces. The launcher may be root while the command is not, and writes when the command has
 * had its chance to rename folders and plant links. So the folder is held open from the start.
 */
#pragma once

#include "policy/files/rules.h"
#include "policy/settings.h"

#include <sys/types.h>

struct learn_file {
	const char *path; /* for messages */
	int folder;
	char folder_path[PATH_MAX], name[NAME_MAX + 1];
	const struct file_rules *file_rules; /* NULL unless files are confined */
	json_t *old_root;
	uid_t command_uid;
	mode_t mode;
	struct settings old; /* what it held */
};

/* Fails if the file could not be replaced, or holds anything but rules, which would be lost. */
int learn_file_open(struct learn_file *file, const char *path, const struct file_rules *file_rules, uid_t command_uid,
                    struct fault *fault);

/* Replaces the file in one step. */
int learn_file_replace(struct learn_file *file, const char *text, struct fault *fault);
