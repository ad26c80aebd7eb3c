/* All that jaild knows of the agents that it jails whole. In a list of words, blanks stand between them. */
#pragma once

enum {
	AGENT_LIST_MAX = 8, /* with the entry of zeros that ends a list */
};

/* It lies at BASE/name, where BASE is the variable's value, or else `base` below the home. */
struct agent_folder {
	const char *variable, *base, *name;
	const char *settings; /* a pattern for the entries that must show even where no overlay can be had */
	const char *logins;   /* words: files with tokens, which the agent must read, and so its commands can */
	const char *unseen;   /* an entry in which the agent leaves copies of its variables, also outside the jail */
	/* A variable that moves its SQLite databases. Through an overlay, a copy would meet the host's journal. */
	const char *database;
	struct {
		const char *file, *pattern; /* an extended regular expression */
	} read_only;                        /* how its settings say that commands may not write */
};

struct whole_agent {
	const char *name;
	const char *hosts;                /* words: the rules for its models and logins */
	const char *telemetry;            /* words: the rules that are denied quietly */
	const char *urls[AGENT_LIST_MAX]; /* variables that send it to another server */
	const char *protects;             /* a file in the working folder that steers it, also outside the jail */
	struct agent_folder folders[AGENT_LIST_MAX];
	const char *arguments[AGENT_LIST_MAX]; /* before the user's */
	struct agent_variable {
		const char *name, *value;
	} variables[AGENT_LIST_MAX];
};

/* By the program's file name. NULL if the table lacks it. */
const struct whole_agent *whole_agent_find(const char *program);
