/* Takes settings files into the settings, by the table of keys.h. */
#pragma once

#include "policy/files/rules.h"
#include "policy/settings.h"

enum {
	SETTINGS_FILE_MAX = 4 * 1024 * 1024
};

/* Both take a file that the user has named, and read its rules for the network. */
int settings_load(struct settings *settings, const char *path, struct fault *fault);
int settings_parse(struct settings *settings, struct bytes json, struct fault *fault);

/*
 * The steps of settings_load(). What one file may do can depend on the others, so `jaild agent` adds them all before it
 * reads any. The second step takes `root`, and the third reads each file that is new.
 */
json_t *settings_read(const char *path, struct fault *fault);
int settings_add_file(struct settings *settings, const char *path, json_t *root, enum source_kind kind, bool is_trusted,
                      struct fault *fault);
int settings_read_network(struct settings *settings, struct fault *fault);

/* Reads what all the files say of files and, under `jaild agent`, of the agent. */
int settings_read_files(struct settings *settings, struct file_rules *rules, struct fault *fault);

/* In its place, if files are not confined. A variable that cannot be masked is unset in this process. */
int settings_mask_variables(struct settings *settings, struct fault *fault);
