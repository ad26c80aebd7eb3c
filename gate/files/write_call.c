#include "gate/files/write_call.h"

#include "seccomp/caller.h"
#include "seccomp/new_calls.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

enum call_kind {
	CALL_PLAIN,
	CALL_OPEN,
	CALL_OPEN_HOW, /* its flags and mode are in a struct */
	CALL_CREAT,
	CALL_RENAME,
	CALL_LINK,
	CALL_UNLINK,
	CALL_RMDIR,
};

/* Arguments are numbered from 1, and 0 means that the call has none such. */
struct layout {
	int syscall;
	enum call_kind kind;
	enum write_intent intent;
	bool follows; /* unless the flags say otherwise */
	unsigned char folder, path, flags, mode;
	unsigned char second_folder, second_path;
};

/* seccomp/filters/files.c stops the same calls. */
static const struct layout layouts[] = {
	{ SYS_openat, CALL_OPEN, .folder = 1, .path = 2, .flags = 3, .mode = 4 },
	{ SYS_openat2, CALL_OPEN_HOW, .folder = 1, .path = 2, .flags = 3 },
	{ SYS_mkdirat, CALL_PLAIN, INTENT_MAKE_FOLDER, .folder = 1, .path = 2, .mode = 3 },
	{ SYS_mknodat, CALL_PLAIN, INTENT_MAKE_OTHER, .folder = 1, .path = 2 },
	{ SYS_symlinkat, CALL_PLAIN, INTENT_MAKE_OTHER, .folder = 2, .path = 3 },
	{ SYS_unlinkat, CALL_UNLINK, .folder = 1, .path = 2, .flags = 3 },
	{ SYS_renameat, CALL_RENAME, .folder = 1, .path = 2, .second_folder = 3, .second_path = 4 },
	{ SYS_renameat2, CALL_RENAME, .folder = 1, .path = 2, .second_folder = 3, .second_path = 4, .flags = 5 },
	{ SYS_linkat, CALL_LINK, .folder = 1, .path = 2, .second_folder = 3, .second_path = 4, .flags = 5 },
	{ SYS_truncate, CALL_PLAIN, INTENT_CONTENTS, true, .path = 1 },
	{ SYS_fchmodat, CALL_PLAIN, INTENT_ATTRIBUTES, true, .folder = 1, .path = 2 },
	{ NUMBER_OF_FCHMODAT2, CALL_PLAIN, INTENT_ATTRIBUTES, true, .folder = 1, .path = 2, .flags = 4 },
	{ SYS_fchownat, CALL_PLAIN, INTENT_ATTRIBUTES, true, .folder = 1, .path = 2, .flags = 5 },
	{ SYS_utimensat, CALL_PLAIN, INTENT_ATTRIBUTES, true, .folder = 1, .path = 2, .flags = 4 },
	{ SYS_setxattr, CALL_PLAIN, INTENT_ATTRIBUTES, true, .path = 1 },
	{ SYS_lsetxattr, CALL_PLAIN, INTENT_ATTRIBUTES, .path = 1 },
	{ SYS_removexattr, CALL_PLAIN, INTENT_ATTRIBUTES, true, .path = 1 },
	{ SYS_lremovexattr, CALL_PLAIN, INTENT_ATTRIBUTES, .path = 1 },
#ifdef SYS_open /* arm64 has none of these */
	{ SYS_open, CALL_OPEN, .path = 1, .flags = 2, .mode = 3 },
	{ SYS_creat, CALL_CREAT, .path = 1, .mode = 2 },
	{ SYS_mkdir, CALL_PLAIN, INTENT_MAKE_FOLDER, .path = 1, .mode = 2 },
	{ SYS_mknod, CALL_PLAIN, INTENT_MAKE_OTHER, .path = 1 },
	{ SYS_symlink, CALL_PLAIN, INTENT_MAKE_OTHER, .path = 2 },
	{ SYS_unlink, CALL_UNLINK, .path = 1 },
	{ SYS_rmdir, CALL_RMDIR, .path = 1 },
	{ SYS_rename, CALL_RENAME, .path = 1, .second_path = 2 },
	{ SYS_link, CALL_LINK, .path = 1, .second_path = 2 },
	{ SYS_chmod, CALL_PLAIN, INTENT_ATTRIBUTES, true, .path = 1 },
	{ SYS_chown, CALL_PLAIN, INTENT_ATTRIBUTES, true, .path = 1 },
	{ SYS_lchown, CALL_PLAIN, INTENT_ATTRIBUTES, .path = 1 },
	{ SYS_utime, CALL_PLAIN, INTENT_ATTRIBUTES, true, .path = 1 },
	{ SYS_utimes, CALL_PLAIN, INTENT_ATTRIBUTES, true, .path = 1 },
#endif
};

static const struct layout *layout_of(int syscall)
{
	for (size_t i = 0; i < COUNT(layouts); i++)
		if (layouts[i].syscall == syscall)
			return &layouts[i];
	return NULL;
}

bool write_call_is_one(int syscall)
{
	return layout_of(syscall) != NULL;
}

static uint64_t argument(const struct notification *notification, unsigned number)
{
	return number ? notification->arguments[number - 1] : 0;
}

static bool read_path(const struct notification *notification, unsigned folder, unsigned path, struct write_target *out)
{
	out->folder = folder ? (int)argument(notification, folder) : AT_FDCWD;
	if (caller_read_text(notification->thread, argument(notification, path), out->path, sizeof(out->path)) < 0)
		return false;
	for (size_t length = strlen(out->path); length > 1 && out->path[length - 1] == '/';)
		out->path[--length] = '\0';
	return out->path[0];
}

/* Returns false if the file is only read. */
static bool describe_open(int flags, struct write_target *out)
{
	bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC,
	     must_be_new = flags & O_CREAT && flags & O_EXCL;
	out->follows = !(flags & O_NOFOLLOW) && !must_be_new;
	if ((flags & O_TMPFILE) == O_TMPFILE)
		out->intent = INTENT_CREATE_NAMELESS;
	else if (flags & O_CREAT)
		out->intent = must_be_new ? INTENT_CREATE : writes ? INTENT_WRITE_OR_CREATE : INTENT_OPEN_OR_CREATE;
	else
		out->intent = INTENT_CONTENTS;
	return (writes || flags & O_CREAT) && !(flags & O_PATH);
}

static bool describe(const struct notification *notification, const struct layout *layout, struct write_call *out)
{
	struct write_target *first = &out->targets[0], *second = &out->targets[1];
	int flags = (int)argument(notification, layout->flags);
	struct open_how how;
	first->follows = second->follows = false;
	switch (layout->kind) {
	case CALL_OPEN:
		return describe_open(out->open_flags = flags, first);
	case CALL_CREAT:
		return describe_open(out->open_flags = O_WRONLY | O_CREAT | O_TRUNC, first);
	case CALL_OPEN_HOW:
		if (caller_read(notification->thread, argument(notification, layout->flags), &how, sizeof(how)) < 0 ||
		    how.resolve & RESOLVE_IN_ROOT) /* under which the path means something else */
			return false;
		out->mode = (mode_t)how.mode;
		return describe_open(out->open_flags = (int)how.flags, first);
	case CALL_RENAME:
		first->intent = flags & RENAME_EXCHANGE ? INTENT_REPLACE : INTENT_REMOVE;
		second->intent = flags & RENAME_NOREPLACE ? INTENT_MAKE_OTHER : INTENT_REPLACE;
		return true;
	case CALL_LINK:
		first->intent = INTENT_LINK_TO;
		first->follows = flags & AT_SYMLINK_FOLLOW;
		second->intent = INTENT_MAKE_OTHER;
		return true;
	case CALL_UNLINK:
	case CALL_RMDIR:
		first->intent = INTENT_REMOVE;
		out->removal = layout->kind == CALL_RMDIR || flags & AT_REMOVEDIR ? REMOVAL_OF_FOLDER : REMOVAL_OF_FILE;
		return true;
	default:
		first->intent = layout->intent;
		first->follows = layout->follows && !(flags & AT_SYMLINK_NOFOLLOW);
		return true;
	}
}

void write_call_read(const struct notification *notification, struct write_call *out)
{
	const struct layout *layout = layout_of(notification->syscall);
	out->count = 0;
	out->removal = REMOVAL_NONE;
	out->open_flags = 0;
	out->mode = (mode_t)argument(notification, layout->mode);
	if (!describe(notification, layout, out))
		return;
	out->count = read_path(notification, layout->folder, layout->path, &out->targets[0]);
	if (!layout->second_path)
		return;
	if (!out->count) { /* a link to a descriptor has no first path */
		out->targets[0].intent = out->targets[1].intent;
		out->targets[0].follows = false;
	}
	out->count += read_path(notification, layout->second_folder, layout->second_path, &out->targets[out->count]);
}
