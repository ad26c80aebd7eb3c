#include "gate/files/writes.h"

#include "common/fd.h"
#include "common/listing.h"
#include "common/path.h"
#include "gate/as_caller/path_walk.h"
#include "gate/files/first_creation.h"
#include "gate/files/mounts.h"
#include "gate/files/name_probe.h"
#include "gate/files/reopen.h"
#include "policy/files/advice.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* With no link on its way, a path means what it says, but for a caller that has another root. */
static bool is_plainly_allowed(const struct writes *writes, pid_t thread, const struct write_target *target)
{
	char path[PATH_MAX] = "/", start[64];
	if (target->path[0] != '/') {
		ssize_t length =
		        readlink(path_walk_start(thread, target->folder, start, sizeof(start)), path, sizeof(path) - 1);
		if (length <= 0 || path[0] != '/')
			return false;
		path[length] = '\0';
	}
	if (!path_join(path, target->path, path))
		return false;
	AUTO_CLOSE int found = mounts_open_following(writes->view->stage.root, path, target->follows);
	if (found < 0 && found != -ENOENT)
		return false;
	struct write_attempt attempt = { target->intent, path_simplify(path), found >= 0 };
	struct file_verdict verdict = write_verdict_reach(writes->view->stage.plan, &attempt);
	return verdict.access == ACCESS_WRITABLE && verdict.reason == REASON_RULE && verdict.node->type;
}

bool writes_serve_at_once(const struct writes *writes, const struct notification *notification)
{
	struct write_call call;
	write_call_read(notification, &call);
	for (size_t i = 0; i < call.count; i++)
		if (!is_plainly_allowed(writes, notification->thread, &call.targets[i]))
			return false;
	notification_let_run(notification);
	return true;
}

/* One path of a call, as it is being judged. */
struct inquiry {
	struct writes *writes;
	const struct notification *notification;
	const struct write_call *call;
	const struct credentials *credentials;
	struct walk_end end;
	struct write_attempt attempt;
	struct file_verdict verdict;
};

struct held_denial {
	struct questions *questions;
	struct question question;
	struct notification notification;
};

static void on_reported(void *owner, const struct message *reply, int *fd)
{
	struct held_denial *held = owner;
	notification_answer(&held->notification, -EACCES);
	question_close(held->questions, &held->question);
	free(held);
}

static void report(const struct inquiry *inquiry, uint32_t id)
{
	const struct writes *writes = inquiry->writes;
	const struct file_verdict *verdict = &inquiry->verdict;
	char to_allow[PATH_MAX];
	struct write_report write = {
		id, verdict->reason, .path = inquiry->attempt.path, .rule = file_verdict_rule_text(verdict),
		.to_allow = write_verdict_to_allow(verdict, &inquiry->attempt, writes->home, to_allow)
	};
	caller_identify(writes->callers, inquiry->notification->thread, &write.caller);
	channel_send(writes->questions->bridge, &(struct message){ MSG_WRITE, .write = write }, NULL);
}

/* The call waits until its line is out, or until --on-deny kill has ended it. */
static void deny(const struct inquiry *inquiry)
{
	struct held_denial *held = malloc(sizeof(*held));
	if (held)
		*held = (struct held_denial){ inquiry->writes->questions,
			                      { 0, on_reported, held },
			                      *inquiry->notification };
	if (held && question_open(held->questions, &held->question)) {
		report(inquiry, held->question.id);
		return;
	}
	free(held);
	report(inquiry, 0);
	notification_answer(inquiry->notification, -EACCES);
}

static bool note_entry(void *owner, const char *path, const char *name, mode_t type)
{
	*(bool *)owner = true;
	return false;
}

/* git and others tidy up by removing each folder above a file, until one turns out not to be empty. */
static int try_removal(const struct inquiry *inquiry)
{
	bool is_folder = S_ISDIR(inquiry->end.status.st_mode), has_entry = false;
	if (inquiry->call->removal == REMOVAL_OF_FILE)
		return is_folder ? -EISDIR : 0;
	if (!is_folder)
		return -ENOTDIR;
	const char *path = inquiry->attempt.path;
	listing_each_in(&(int){ mounts_open(inquiry->writes->view->stage.host, path, O_RDONLY | O_DIRECTORY) }, path,
	                note_entry, &has_entry);
	return has_entry ? -ENOTEMPTY : 0;
}

/* 0, or the error that the attempt would meet outside the jail. */
static int try_outside(const struct inquiry *inquiry)
{
	const struct write_attempt *attempt = &inquiry->attempt;
	const struct credentials *credentials = inquiry->credentials;
	if (attempt->intent == INTENT_ATTRIBUTES &&
	    (credentials->uid == 0 || credentials->uid == inquiry->end.status.st_uid))
		return 0;
	bool is_opened = attempt->intent == INTENT_CONTENTS || attempt->intent == INTENT_WRITE_OR_CREATE;
	if (is_opened && attempt->exists && S_ISDIR(inquiry->end.status.st_mode))
		return -EISDIR;
	char folder[PATH_MAX];
	const char *changed = write_changes_folder(attempt) ? path_parent(attempt->path, folder) : attempt->path;
	AUTO_CLOSE int fd = mounts_open(inquiry->writes->view->stage.host, changed, O_PATH);
	int result = fd < 0 ? fd : credentials_enter(credentials);
	if (result < 0)
		return result;
	result = syscall(SYS_faccessat2, fd, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) < 0 ? -errno : 0;
	credentials_leave(credentials);
	if (result != -EACCES && result != -EROFS) /* such as a container's refusal of this very call */
		result = 0;
	if (result == 0 && inquiry->call->removal != REMOVAL_NONE)
		return try_removal(inquiry);
	return result == -EACCES && attempt->intent == INTENT_ATTRIBUTES ? -EPERM : result;
}

/* To root, access() denies that a covered folder is there. So gpg tries to make its own, and must hear why it cannot.
 */
static bool remakes_covered_store(const struct inquiry *inquiry)
{
	const struct file_verdict *verdict = &inquiry->verdict;
	return inquiry->credentials->uid == 0 && verdict->rule->layer == LAYER_KEYS &&
	       !file_plan_next_below(inquiry->writes->view->stage.plan, verdict->node->path, NULL);
}

/* Returns false if the call has been dealt with, and true if this path is no reason to keep it from running. */
static bool may_go_on(struct inquiry *inquiry)
{
	const struct file_verdict *verdict = &inquiry->verdict;
	struct creation creation = { inquiry->writes->upkeep, inquiry->notification, inquiry->credentials,
		                     inquiry->call };
	if (first_creation_serve(&creation, &inquiry->attempt, verdict))
		return false;
	int outside = write_precondition(&inquiry->attempt);
	/* With nothing to rename or to link, the new name is not worth a denial. */
	if (verdict->access == ACCESS_WRITABLE && outside == -ENOENT && inquiry->call->count > 1) {
		notification_answer(inquiry->notification, outside);
		return false;
	}
	if (verdict->access == ACCESS_WRITABLE && verdict->reason == REASON_RULE)
		return true;
	/* Whether a hidden name exists is not told. */
	if (verdict->access != ACCESS_HIDDEN)
		outside = outside ?: try_outside(inquiry);
	else if (outside != -EEXIST || remakes_covered_store(inquiry))
		outside = 0;
	bool lacks_rule = verdict->reason == REASON_NO_RULE || verdict->reason == REASON_LEARNED;
	if (!outside && lacks_rule && advice_is_needless(inquiry->attempt.path))
		outside = -EACCES;
	if (verdict->reason == REASON_LEARNED) {
		if (!outside)
			report(inquiry, 0);
		return true;
	}
	if (outside)
		notification_answer(inquiry->notification, outside);
	else
		deny(inquiry);
	return false;
}

/* Returns false if there is nothing to judge, since the kernel has the right answer. */
static bool find(struct inquiry *inquiry, const struct write_target *target)
{
	const struct file_plan *plan = inquiry->writes->view->stage.plan;
	struct walk_end *end = &inquiry->end;
	int result = path_walk_to_end(inquiry->notification, inquiry->credentials, target->folder, target->path,
	                              target->follows, end);
	if (result < 0 || end->is_open_for_writing || (end->exists && !end->status.st_nlink))
		return false;
	inquiry->attempt = (struct write_attempt){ target->intent, end->path, end->exists };
	inquiry->verdict = write_verdict_reach(plan, &inquiry->attempt);
	return !end->is_barred || inquiry->verdict.access == ACCESS_HIDDEN;
}

void writes_serve(struct writes *writes, const struct notification *notification)
{
	struct write_call call;
	AUTO_CREDENTIALS struct credentials credentials = { 0 };
	write_call_read(notification, &call);
	int result = credentials_read(notification, &credentials);
	if (result < 0) {
		notification_answer(notification, result);
		return;
	}
	for (size_t i = 0; i < call.count; i++) {
		struct inquiry inquiry = { writes, notification, &call, &credentials };
		if (find(&inquiry, &call.targets[i]) && !may_go_on(&inquiry))
			return;
		if (writes->reopens &&
		    reopen_serve(notification, &credentials, writes->callers, &inquiry.end, call.open_flags))
			return;
	}
	notification_let_run(notification);
}
