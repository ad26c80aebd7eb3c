/* Lines that the gate or the bridge has the launcher print. Each kind is told once a run, or once for each subject. */
#pragma once

#include "ipc/channel.h"

enum notice {
	NOTICE_TOO_MANY_CONNECTIONS,
	NOTICE_TOO_MANY_PENDING,
	NOTICE_UNREADABLE_PROGRAM,
	NOTICE_NO_PAIRS,
	NOTICE_UPSTREAM,
	NOTICE_UPSTREAM_REFUSED,
	NOTICE_UPSTREAM_FAILED,
	NOTICE_HTTPS_WITHOUT_CONNECT,
	NOTICE_UNDELIVERED,
	NOTICE_NO_JAIL_DIAG,
	NOTICE_MOUNT_NAMESPACE,
	NOTICE_RULE_RESTORED,
	NOTICE_NOT_PUBLISHED,
	NOTICE_NO_UDP,
	NOTICE_OPENED,
	NOTICES,
};

enum {
	NOTICE_SUBJECTS_MAX = 20, /* of one kind; further ones are not told */
};

struct notices {
	struct channel *launcher;
	bool told[NOTICES];
	char *subjects[NOTICES][NOTICE_SUBJECTS_MAX];
};

/* Returns `text`. */
const char *notices_tell(struct notices *notices, enum notice kind, const char *text);
void notices_tell_about(struct notices *notices, enum notice kind, const char *subject, const char *text);
