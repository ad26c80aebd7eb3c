/* A tree of files for one test, and texts that speak of it. In all of them, @ stands for the tree's real path. */
#pragma once

#include "policy/files/rules.h"

/*
 * Makes entries, which are separated by blanks: "folder/", "file", "file=text" or "link->target". Folders on the way
 * are made too. The tree is removed when the test's process exits.
 */
void tree_make(const char *entries);

/* Removes paths, each with all below it. They are separated by blanks. */
void tree_remove(const char *paths);

/* These return text that lasts for the next seven calls. */
const char *tree_expand(const char *text);
const char *tree_shorten(const char *text);

/* Each rule as W:, w:, r: or R: and its path, with blanks between. A capital allows. */
const char *tree_rules(const struct file_rules *rules);
/* One a line. */
const char *tree_warnings(const struct warnings *warnings);

/* Adds rules that are written as tree_rules() gives them. */
void tree_add_rules(struct file_rules *rules, enum file_origin origin, const char *text);
