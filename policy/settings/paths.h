/*
 * The readers of the values that concern files. keys.c says which key has which.
 *
 * The same text means different things in different places, and jaild follows each. sandbox-runtime has its sections at
 * the top level, with paths relative to the working folder. Claude Code has them in "sandbox", with paths relative to
 * the project or to ~/.claude, and writes its permissions as gitignore does.
 */
#pragma once

#include "policy/settings/reader.h"

/* Fills in where the file's paths start. It comes before the rest. */
void paths_begin(struct reader *reader);

value_reader read_allow_write, read_deny_write, read_deny_read, read_allow_read, read_closed_path, read_added_folder;
value_reader read_git_config, read_disabled, read_default, read_search_depth, read_block_of_reads;
value_reader read_secret_file, read_secret_variable, read_unhonoured, read_preset;

/* Entries of permissions.allow and permissions.deny. */
value_reader read_path_permission, read_path_prohibition;
