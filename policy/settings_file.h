/* A settings file that has been parsed. Its file rules are read only if a flag, perhaps a later one, asks for them. */
#pragma once

#include <jansson.h>
#include <sys/queue.h>

struct settings_file {
	SLIST_ENTRY(settings_file) link;
	json_t *root;
	char path[]; /* as given */
};

SLIST_HEAD(settings_files, settings_file);
