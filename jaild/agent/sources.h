/* The files from which Claude Code takes its settings, and how far each is trusted. */
#pragma once

#include "jaild/agent/arguments.h"
#include "policy/ruleset.h"

enum {
	SOURCES_MAX = 256,
	AGENT_STATE_MAX = 256 * 1024 * 1024, /* ~/.claude.json, which holds history too */
	EXTENSION_BYTES_MAX = 16 * 1024 * 1024,
	EXTENSION_SEARCH_MAX = 500 * 1000, /* names */
	EXTENSION_DEPTH_MAX = 100,
};

/* The settings in rising order of precedence, and then the files that hold no rules. */
enum source_kind {
	SOURCE_NAMED, /* by -c, and not one that Claude Code reads */
	SOURCE_USER,
	SOURCE_PROJECT, /* or local */
	SOURCE_ARGUMENT,
	SOURCE_MANAGED,
	SOURCE_STATE,   /* ~/.claude.json, or managed-mcp.json */
	SOURCE_SERVERS, /* a project's .mcp.json */
};

struct source {
	enum source_kind kind;
	char *path;
	json_t *root;
	bool is_trusted; /* it is no project's, or -c has named it */

	/* Once its rules are loaded. */
	struct ruleset allow, deny;
};

/* Starts zeroed. */
struct sources {
	char *work;
	struct source items[SOURCES_MAX];
	size_t count;

	/*
	 * The project's skills, subagents, slash commands and plugins that -c has not named, by their real paths. Each
	 * has its front matter, or null if it is a plugin.
	 */
	json_t *extensions;
	bool is_search_cut_short; /* so a subfolder may hold more of them */
};

/* A file that is missing or empty is left out, unless -c has `named` it. */
int sources_find(struct sources *sources, const struct agent_arguments *arguments, const char *const *named,
                 size_t named_count, struct fault *fault);

/* A switch of the sandbox section, as the settings with the highest precedence have it. */
bool sources_sandbox_switch(const struct sources *sources, const char *key, bool fallback);

static inline bool source_holds_rules(const struct source *source)
{
	return source->kind < SOURCE_STATE;
}
