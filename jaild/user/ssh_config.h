/*
 * Keeps ssh working for an ordinary user.
 *
 * In such a user's jail only that user's id exists, so root's files show as nobody's. ssh refuses to start if its
 * user's configuration, or any file that a configuration includes, belongs to neither root nor the user. Debian 13
 * ships such a file. So the jail gets copies that belong to the user, of just those files that ssh would have accepted
 * outside.
 */
#pragma once

#include "gate/setup/file_copies.h"

/* `home` is from the user's entry, as for ssh; NULL if there is none. */
void ssh_config_add_copies(struct file_copies *copies, const char *home);
