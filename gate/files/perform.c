#include "gate/files/perform.h"

#include "common/fd.h"
#include "common/path.h"
#include "gate/files/binding.h"
#include "gate/files/moves.h"
#include "gate/files/opening.h"
#include "gate/files/site.h"
#include "policy/files/protected.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

static int rename_between(const struct inquiry *inquiry, int from, int to)
{
	const struct site *sites = inquiry->sites;
	return AS_CALLER(inquiry,
	                 renameat2(from, sites[0].end.name, to, sites[1].end.name, (unsigned)inquiry->call->flags));
}

static bool is_writable(const struct inquiry *inquiry, const struct site *site, int fd)
{
	struct statvfs mount;
	return site->path[0] && file_plan_judge(inquiry->plan, site->path).access == ACCESS_WRITABLE &&
	       fstatvfs(fd, &mount) == 0 && !(mount.f_flag & ST_RDONLY);
}

static int move_in_hosts_tree(const struct inquiry *inquiry)
{
	const struct site *from = &inquiry->sites[0], *to = &inquiry->sites[1];
	bool links = inquiry->call->kind == WRITE_LINK;
	if (!is_writable(inquiry, from, links ? from->end.entry : from->end.folder) ||
	    !is_writable(inquiry, to, to->end.folder))
		return -EXDEV;
	AUTO_CLOSE int source = site_open_same_folder(inquiry, from), target = site_open_same_folder(inquiry, to);
	if (source < 0 || target < 0)
		return -EXDEV;
	return links ? AS_CALLER(inquiry, linkat(source, site_name(from), target, to->end.name, 0))
	             : rename_between(inquiry, source, target);
}

static int move(const struct inquiry *inquiry)
{
	const struct walk_end *from = &inquiry->sites[0].end, *to = &inquiry->sites[1].end;
	int result = inquiry->call->kind == WRITE_RENAME
	                     ? rename_between(inquiry, from->folder, to->folder)
	                     : AS_CALLER(inquiry, linkat(AT_FDCWD, fd_link(from->entry, (char[FD_LINK_MAX]){ "" }),
	                                                 to->folder, to->name, AT_SYMLINK_FOLLOW));
	return result == -EXDEV ? move_in_hosts_tree(inquiry) : result;
}

static bool is_in_git_folder(const struct inquiry *inquiry, const struct site *site)
{
	return site->path[0] && write_is_in_git_folder(inquiry->plan, site->path);
}

static bool enters_git_folder(const struct inquiry *inquiry, const struct site *from, const struct site *to)
{
	return is_in_git_folder(inquiry, to) && (S_ISLNK(from->end.status.st_mode) || !is_in_git_folder(inquiry, from));
}

/*
 * Anything but a file could bring a link along. On EXDEV programs copy instead, and each link is then judged. The
 * source of a rename is looked at again, once it can no longer be replaced by one.
 */
static int move_into_git_folder(const struct inquiry *inquiry)
{
	const struct walk_end *from = &inquiry->sites[0].end;
	struct stat status = from->status;
	if (inquiry->call->kind == WRITE_LINK)
		return S_ISLNK(status.st_mode) ? -EXDEV : move(inquiry);
	if (inquiry->call->flags & RENAME_EXCHANGE || !moves_hold_off(inquiry->guard))
		return -EXDEV;
	int result = fstatat(from->folder, from->name, &status, AT_SYMLINK_NOFOLLOW) < 0 ? -errno
	             : S_ISREG(status.st_mode)                                           ? move(inquiry)
	                                                                                 : -EXDEV;
	moves_end(inquiry->guard);
	return result;
}

static int change_where_paths_lead(const struct inquiry *inquiry)
{
	const struct write_call *call = inquiry->call;
	const struct site *first = inquiry->sites, *last = inquiry->last;
	if (call->kind != WRITE_SYMLINK && first->attempt.exists &&
	    (enters_git_folder(inquiry, first, last) ||
	     (call->kind == WRITE_RENAME && call->flags & RENAME_EXCHANGE && enters_git_folder(inquiry, last, first))))
		return move_into_git_folder(inquiry);
	/* What was missing has not been looked at, and another thread may make it now. */
	if (call->kind == WRITE_RENAME && !first->attempt.exists &&
	    (is_in_git_folder(inquiry, first) || is_in_git_folder(inquiry, last)))
		return first->end.entry;
	moves_begin(inquiry->guard);
	int result = call->kind == WRITE_SYMLINK
	                     ? AS_CALLER(inquiry, symlinkat(call->link_text, last->end.folder, last->end.name))
	                     : move(inquiry);
	moves_end(inquiry->guard);
	return result;
}

static int make_call(struct inquiry *inquiry)
{
	const struct write_call *call = inquiry->call;
	const struct walk_end *end = &inquiry->last->end;
	mode_t mode = 0;
	if (call->kind == WRITE_MKDIR || call->kind == WRITE_MKNOD)
		mode = credentials_mask_mode(inquiry->credentials, end->folder, call->mode);
	switch (call->kind) {
	case WRITE_OPEN:
		return opening_perform(inquiry);
	case WRITE_TRUNCATE:
		if (end->entry < 0)
			return write_call_check_arguments(call) ?: end->entry;
		return AS_CALLER(inquiry,
		                 truncate(fd_link(end->entry, (char[FD_LINK_MAX]){ "" }), (off_t)call->number));
	case WRITE_MKDIR:
		return AS_CALLER(inquiry, mkdirat(end->folder, end->name, mode));
	case WRITE_MKNOD:
		return AS_CALLER(inquiry, syscall(SYS_mknodat, end->folder, end->name, mode, call->number));
	case WRITE_BIND:
		return binding_perform(inquiry);
	default:
		return change_where_paths_lead(inquiry);
	}
}

/* The folders of worktrees and submodules, and some that lie in the latter. */
static bool may_become_git_folder(const struct inquiry *inquiry, const struct site *site)
{
	char folder[PATH_MAX];
	return inquiry->call->kind == WRITE_MKDIR &&
	       (strstr(site->path, "/modules/") ||
	        strcmp(basename(path_parent(site->path, folder)), "worktrees") == 0) &&
	       is_in_git_folder(inquiry, site);
}

static bool is_worth_noting(const struct inquiry *inquiry, const struct site *site)
{
	bool gets_new_file = site->attempt.intent == INTENT_REPLACE ||
	                     (site == inquiry->last && write_changes_folder(&site->attempt)) ||
	                     site->attempt.intent == INTENT_MAKE_FOLDER || site->attempt.intent == INTENT_CREATE;
	return gets_new_file && (protected_is_notable(site_name(site)) || may_become_git_folder(inquiry, site));
}

static bool is_in_jails_memory(const struct inquiry *inquiry, const struct site *site)
{
	return path_is_within(site->path, SHARED_MEMORY) && !file_plan_grants_writing(inquiry->plan, site->path);
}

static void note(const struct inquiry *inquiry, const struct site *site)
{
	struct made *made = &inquiry->guard->made;
	const char *name = site_name(site);
	bool is_head = strcmp(name, "HEAD") == 0;
	/* git replaces a HEAD all the time, which does not make the host's folder the jail's. */
	if (is_head && is_in_git_folder(inquiry, site) && !made_has_entry(made, site->end.folder, ""))
		return;
	made_add(made, site->end.folder, is_head ? "" : name);
	if ((is_head || strcmp(name, ".git") == 0) && !is_in_jails_memory(inquiry, site))
		made_add_repository(made, &(int){ site_open_same_folder(inquiry, site) });
}

int perform(struct inquiry *inquiry)
{
	struct made *made = &inquiry->guard->made;
	bool notes_last = is_worth_noting(inquiry, inquiry->last);
	bool notes_first = inquiry->sites != inquiry->last && is_worth_noting(inquiry, inquiry->sites);
	if (!notes_last && !notes_first)
		return make_call(inquiry);
	made_lock(made);
	int result = make_call(inquiry);
	if (result == 0 && notes_first)
		note(inquiry, inquiry->sites);
	if (result == 0 && notes_last)
		note(inquiry, inquiry->last);
	made_unlock(made);
	/* A git folder that the jail has begun in a root is to get no mounts. */
	const struct file_node *node = file_plan_find(inquiry->plan, inquiry->last->path);
	if (result == 0 && node && node->marks & MARK_GIT_FOLDER)
		upkeep_renew(inquiry->guard->upkeep, NULL);
	return result;
}

/*
 * The gate's own copy is closed before the caller goes on. Else a program that has just been written could not be run,
 * and a lock would outlast the caller's close(). But where a signal can end the call between the two steps, the caller
 * would be left with a descriptor that it does not know of.
 */
void perform_hand_over(struct inquiry *inquiry)
{
	const struct notification *notification = inquiry->notification;
	bool closes_on_exec = inquiry->call->flags & O_CLOEXEC, is_one_step = inquiry->guard->can_be_interrupted;
	bool is_on_one_core = !is_one_step && one_core_enter(&inquiry->guard->core, notification->thread);
	int number = is_one_step ? notification_answer_with_fd(notification, inquiry->opened, closes_on_exec)
	                         : notification_give_fd(notification, inquiry->opened, ANY_FD_NUMBER, closes_on_exec);
	if (is_on_one_core)
		one_core_leave(notification->thread);
	if (number >= 0 && inquiry->truncates_later)
		number = AS_CALLER(inquiry, ftruncate(inquiry->opened, 0)) ?: number;
	fd_close(&inquiry->opened);
	if (number < 0 && inquiry->has_created)
		(void)AS_CALLER(inquiry, unlinkat(inquiry->last->end.folder, inquiry->last->end.name, 0));
	if (number < 0 || !is_one_step)
		notification_answer(notification, number);
}
