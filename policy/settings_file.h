/* A settings file that has been parsed, and whose it is. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Claude Code's settings in rising order of precedence, and then its files that hold no rules. */
enum source_kind {
	SOURCE_NAMED, /* by -c or JAILD_CONFIG, and not one that `jaild agent` has found by itself */
	SOURCE_USER,
	SOURCE_PROJECT, /* or local */
	SOURCE_ARGUMENT,
	SOURCE_MANAGED,
	SOURCE_SERVERS, /* a project's .mcp.json */
	SOURCE_STATE,   /* ~/.claude.json, or managed-mcp.json */
};

#define SOURCE_BIT(kind) (1U << (kind))

struct settings_file {
	struct settings_file *next;
	json_t *root;
	enum source_kind kind;
	bool is_trusted; /* it is no project's, or -c has named it */
	bool is_read;    /* as far as the network goes */
	char path[];     /* as given */
};
