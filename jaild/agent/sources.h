/* The files from which Claude Code takes its settings, and how far each is trusted. */
#pragma once

#include "jaild/agent/arguments.h"
#include "policy/settings_file.h"

enum {
	SOURCES_MAX = 256,
	AGENT_STATE_MAX = 256 * 1024 * 1024, /* ~/.claude.json, which holds history too */
};

struct source {
	enum source_kind kind;
	char *path;
	json_t *root;
	bool is_trusted; /* it is no project's, or the command line has named it */
};

/* Starts zeroed. */
struct sources {
	char *work;
	struct source items[SOURCES_MAX]; /* the settings in rising order of precedence, and then the rest */
	size_t count;
	json_t *extensions; /* as in extensions.h, less those that -c has named; may be NULL */
};

/* A file that is missing or empty is left out, unless -c has `named` it. */
int sources_find(struct sources *sources, const struct agent_arguments *arguments, const char *const *named,
                 size_t named_count, struct fault *fault);

static inline bool source_holds_rules(const struct source *source)
{
	return source->kind < SOURCE_SERVERS;
}
