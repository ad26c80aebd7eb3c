/* Everything that flags, variables and settings files can say about the network, merged. */
#pragma once

#include "nsbridge/policy/parent.h"
#include "nsbridge/policy/policy.h"
#include "nsbridge/policy/publication.h"

enum {
	SETTINGS_FILE_MAX = 4 * 1024 * 1024
};

struct settings {
	struct policy policy;
	struct parent parent;
	struct publications publications;
	bool names_parent;   /* a file has a parentProxy, so the caller's proxy variables do not count */
	bool confines_files; /* a file asks for more than jaild does */
};

/* Both add to the settings, which start zeroed. After a failure they are fit only to be freed. */
int settings_load(struct settings *settings, const char *path, struct fault *fault);
int settings_parse(struct settings *settings, struct bytes json, struct fault *fault);

/* Call after the last addition. */
void settings_seal(struct settings *settings);
void settings_free(struct settings *settings);
