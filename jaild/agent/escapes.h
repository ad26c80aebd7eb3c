/*
 * Finds the settings under which Claude Code would run a command outside the jail.
 *
 * The prefix wraps shell commands, hooks that are a command line, and stdio MCP servers. But the shell that starts the
 * prefix is outside, and so are git and the shell's start-up files, which Claude Code runs by itself. All of those get
 * the variables of a project's "env". And some settings name a program that Claude Code runs with no prefix. So
 * does a hook with "args", which can also stand in a plugin, or in the front matter of a skill, subagent or command.
 */
#pragma once

#include "jaild/agent/sources.h"

#define PREFIX_VARIABLE "CLAUDE_CODE_SHELL_PREFIX"

/* Fails on the first that it finds. */
int escapes_refuse(const struct sources *sources, struct fault *fault);
