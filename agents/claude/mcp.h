/*
 * As much of the Model Context Protocol as jaild's attendant needs: a server on stdin and stdout, with one tool, which
 * can have the client put a question to the user ("elicitation"). Claude Code shows that in every permission mode, even
 * while a command runs, and answers "cancel" if it has no screen.
 */
#pragma once

#include "agents/user_answer.h"
#include "common/util.h"

#include <jansson.h>

#define MCP_SERVER "jaild"
#define MCP_TOOL "ask"
#define MCP_TOOL_IN_FULL "mcp__" MCP_SERVER "__" MCP_TOOL

enum {
	MCP_LINE_MAX = 1024 * 1024, /* a longer message is dropped */
};

struct mcp {
	/* The owner sets these. */
	void (*called)(void *owner, json_t *call, const char *rule, const char *reason);
	void (*answered)(void *owner, const enum user_answer *answer); /* NULL if the user has given no answer */
	void *owner;

	bool can_ask;         /* the client has connected */
	json_int_t questions; /* so far. The last one's number is its id */
	bool is_asking, is_offered[ANSWERS];
	ev_io input;
	size_t length;
	char line[MCP_LINE_MAX];
};

/* The loop is broken when the client has gone. */
void mcp_start(struct mcp *mcp, struct ev_loop *loop);

/* One question at a time. An answer whose label is NULL is neither offered nor taken. */
void mcp_ask(struct mcp *mcp, const char *question, const char *const labels[ANSWERS]);
void mcp_withdraw(struct mcp *mcp);

/* Gives the result of a call of the tool. */
void mcp_reply(json_t *call, const char *text);
