/* The part of `jaild check` that is about files. */
#pragma once

#include "jaild/cli/file_options.h"

/* Whether the operand is read:PATH or write:PATH. The path starts with /, . or ~, so read:80 is still a host. */
bool check_files_is_operand(const char *text);

/* Prints the verdict. Returns 0, STATUS_DENIED or STATUS_FAILED. */
int check_files_print_verdict(const struct file_options *files, const char *operand);

void check_files_print_rules(const struct file_options *files);
