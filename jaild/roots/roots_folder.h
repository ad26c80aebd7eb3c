/*
 * The folder for the files by which a jail's clients trust its authority. It lies in /tmp, unless the rules hide that
 * or it cannot be written.
 *
 * Its launcher holds a lock on it, and removes it at the end. A launcher that is killed leaves the folder without a
 * lock, and the next one removes it.
 */
#pragma once

#include "jaild/cli/file_options.h"

/* Returns its descriptor, which holds the lock, or -1. */
int roots_folder_make(const struct file_options *files, char path[PATH_MAX]);
void roots_folder_remove(int folder, const char *path);
