/*
 * Reads the file rules of settings files: the sections filesystem and credentials, and the Read and Edit entries of
 * permissions.
 *
 * The same text means different things in different places, and jaild follows each. sandbox-runtime has its sections at
 * the top level, with paths relative to the working folder. Claude Code has them in "sandbox", with paths relative to
 * the project or to ~/.claude, and writes its permissions as gitignore does.
 */
#pragma once

#include "policy/files/rules.h"
#include "policy/settings_file.h"

int from_settings_read(struct file_rules *rules, const struct settings_files *files, struct fault *fault);
