/* What the launcher finds out about the command's user, before there is a jail. */
#pragma once

#include "gate/setup/file_copies.h"
#include "gate/setup/user.h"

/* For --user: USER[:GROUP], each a name or a number. */
int user_find(const char *text, struct user *out, struct fault *fault);

/* Makes the copies of files that the user needs in the jail. */
void user_add_copies(const struct user *user, struct file_copies *copies);
