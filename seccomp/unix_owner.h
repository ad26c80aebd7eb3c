/* Whose unix socket a file is: the jail's own, or the host's. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* `diag` is the jail's. In doubt, the answer is no. */
bool unix_owner_is_jail(int diag, const struct stat *file);
