#include "gate/files/first_creation.h"

#include "common/fd.h"
#include "common/path.h"
#include "gate/files/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static bool view_awaits(const struct view *view, const struct file_node *node)
{
	if (!node || !node->rules[ALLOW_WRITE] ||
	    file_plan_judge(view->stage.plan, node->path).access != ACCESS_WRITABLE)
		return false;
	AUTO_CLOSE int fd = mounts_open(view->stage.root, node->path, O_PATH);
	return !node->type || fd < 0;
}

static bool leads_to_awaited(const struct view *view, const char *folder)
{
	for (const struct file_node *node = NULL; (node = file_plan_next_below(view->stage.plan, folder, node));)
		if (view_awaits(view, node))
			return true;
	return false;
}

/* Returns 0 for a folder, and a descriptor for a file. */
static int make_as_caller(const struct creation *creation, const char *path, bool is_folder)
{
	const struct write_call *call = creation->call;
	AUTO_CLOSE int folder =
	        mounts_open(creation->upkeep->view->stage.host, path_parent(path, (char[PATH_MAX]){ "" }), O_PATH);
	int result = folder < 0 ? folder : credentials_enter(creation->credentials);
	if (result < 0)
		return result;
	const char *name = strrchr(path, '/') + 1;
	int flags = call->open_flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_DSYNC | O_NOATIME);
	mode_t mask = umask(creation->credentials->umask);
	result = is_folder ? mkdirat(folder, name, call->mode)
	                   : openat(folder, name, flags | O_CREAT | O_EXCL | O_CLOEXEC, call->mode);
	result = result < 0 ? -errno : result;
	umask(mask);
	credentials_leave(creation->credentials);
	return result;
}

static void make(const struct creation *creation, const char *path, bool is_folder)
{
	int result = make_as_caller(creation, path, is_folder);
	AUTO_CLOSE int file = is_folder ? -1 : result;
	if (!upkeep_renew(creation->upkeep, NULL))
		return;
	if (file >= 0)
		result = notification_give_fd(creation->notification, file, ANY_FD_NUMBER,
		                              creation->call->open_flags & O_CLOEXEC);
	notification_answer(creation->notification, result);
}

bool first_creation_serve(const struct creation *creation, const struct write_attempt *attempt,
                          const struct file_verdict *verdict)
{
	const struct view *view = creation->upkeep->view;
	/* The host may have made it meanwhile. */
	if (view_awaits(view, verdict->node) && !upkeep_renew(creation->upkeep, NULL))
		return true;
	bool is_folder = attempt->intent == INTENT_MAKE_FOLDER;
	bool is_file = attempt->intent == INTENT_CREATE || attempt->intent == INTENT_WRITE_OR_CREATE ||
	               attempt->intent == INTENT_OPEN_OR_CREATE;
	if (attempt->exists || !(is_folder || is_file))
		return false;
	if (!view_awaits(view, file_plan_find(view->stage.plan, attempt->path)) &&
	    !(is_folder && leads_to_awaited(view, attempt->path)))
		return false;
	make(creation, attempt->path, is_folder);
	return true;
}
