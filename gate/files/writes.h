/*
 * Serves the calls that would write to a path, so that a denial says so.
 *
 * The mounts and Landlock are what enforce the rules. But their refusal is a bare EROFS or EBUSY, which nobody hears
 * of. So the filter stops each such call, and the gate judges it: a denied one is reported and gets EACCES, and any
 * other runs. This alone keeps a denied name that is missing from being made, and it can be raced: another thread may
 * change the path after the check. So after each command the gate looks for those names.
 *
 * A write that would fail outside too is no denial, and gets the error that it would get there.
 */
#pragma once

#include "gate/files/upkeep.h"
#include "gate/questions.h"
#include "seccomp/caller.h"
#include "seccomp/notification.h"

struct writes {
	const struct view *view;
	struct upkeep *upkeep;
	struct questions *questions;
	struct callers *callers;
	const char *home; /* or NULL */
	bool reopens;     /* see reopen.h */
};

/*
 * For the receiving thread: lets the call run if it is plainly allowed, as nearly all are. Returns false if it needs
 * writes_serve().
 */
bool writes_serve_at_once(const struct writes *writes, const struct notification *notification);
void writes_serve(struct writes *writes, const struct notification *notification);

/* Reports each denied path that was missing at the start, and has come to exist since the last call. */
void writes_report_appeared(struct writes *writes);
