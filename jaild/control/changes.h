/*
 * The launcher's side of a change to the rules. It checks the change against its own copy of the policy, makes it
 * there, and sends it to the bridge. Its file rules go to the gate, and hold from the next MSG_CHECK_FILES. A change
 * that fails the check alters nothing.
 */
#pragma once

#include "ipc/channel.h"
#include "jaild/roots/roots.h"
#include "policy/change.h"
#include "policy/files/rules.h"
#include "policy/settings.h"

struct changes {
	struct settings *settings;
	struct channel *bridge;
	struct file_rules *files;
	struct channel *gate;
	struct roots *roots;
};

int changes_commit(const struct changes *changes, struct policy_change *change, struct warnings *warnings,
                   struct fault *fault);

/* Each adds those of the denials that the jail lacks. The second also hides variables. */
int changes_deny_destinations(const struct changes *changes, const struct ruleset *wanted, struct fault *fault);
int changes_deny_files(const struct changes *changes, const struct file_rules *wanted, struct fault *fault);

/* Binds the host's port here, so that a failure reaches whoever asked, and hands the sockets to the bridge. */
int changes_publish(const struct changes *changes, const char *text, struct fault *fault);
