/*
 * Whether the process at the other end of a control connection is as free as this one, and no freer.
 *
 * Another sandbox may share the host's network namespace, and so reach an abstract socket. Its processes must not
 * change a jail's rules or run commands in it. Nor may one of them pose as a jail, and be handed a command's
 * environment and descriptors. So both ends ask for the same user, user namespace and mount namespace. A sandbox that
 * is only a seccomp filter or Landlock shows in the number of filters and in no_new_privs.
 */
#pragma once

#include "common/fault.h"

#include <sys/types.h>

/* Returns the peer's pid, or -EPERM. The fault then says in what the two differ. */
pid_t peer_check(int socket, struct fault *fault);
