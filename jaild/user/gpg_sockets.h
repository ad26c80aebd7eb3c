/*
 * Keeps a jail from taking the place of the user's gpg-agent.
 *
 * gpg takes a denied connect for a dead agent, and starts another. That one would remove the host's socket files, upon
 * which the host's agent ends. So each of them that the rules deny is mounted on itself, and cannot be removed inside.
 */
#pragma once

#include "gate/setup/file_copies.h"
#include "gate/setup/user.h"
#include "policy/policy.h"

void gpg_sockets_keep(const struct user *user, const struct policy *policy, struct file_copies *copies);
