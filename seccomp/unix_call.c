#include "seccomp/unix_call.h"

#include "common/fd.h"
#include "seccomp/guise.h"
#include "seccomp/question.h"
#include "seccomp/unix_owner.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	PATH_OFFSET = offsetof(struct sockaddr_un, sun_path)
};

/* Where a path starts from, opened with the gate's right to look at the caller. */
struct origin {
	int fd;
	const char *rest;
	uint64_t resolve;
};

bool unix_call_has_path(const struct call *call)
{
	return call->to_length > PATH_OFFSET && call->to.any.sa_family == AF_UNIX && call->to.path.sun_path[0];
}

static int try_as_caller(struct call *call)
{
	struct guise guise;
	int result = guise_assume(call->thread, &guise);
	if (result < 0)
		return result;
	result = call_try(call);
	guise_drop(&guise);
	return result;
}

void unix_call_pass(struct call *call)
{
	call->attempt = try_as_caller;
	call_pass(call);
}

static int open_in_proc(pid_t thread, const char *name, struct bytes more)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/%s%.*s", thread, name, BYTES_ARGS(more));
	return open(path, O_PATH | O_CLOEXEC);
}

static bool is_own_root(int root)
{
	struct statx theirs, ours;
	return statx(root, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &theirs) == 0 &&
	       statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) == 0 && theirs.stx_ino == ours.stx_ino &&
	       theirs.stx_mnt_id == ours.stx_mnt_id;
}

/* Programs get round the length limit of a socket's path through /proc/self, which here would mean the gate. */
static bool starts_at_self(const struct call *call, const char *path, struct origin *out)
{
	char by_number[32];
	snprintf(by_number, sizeof(by_number), "/proc/%d/", call->who.pid);
	struct bytes rest = bytes_of(path), link;
	bool is_fd = bytes_drop_prefix(&rest, "/dev/fd/");
	if (!is_fd && !bytes_drop_prefix(&rest, "/proc/self/") && !bytes_drop_prefix(&rest, "/proc/thread-self/") &&
	    !bytes_drop_prefix(&rest, by_number))
		return false;
	is_fd = is_fd || bytes_drop_prefix(&rest, "fd/");
	if (!bytes_word(&rest, "/", &link))
		return false;
	const char *tail = (const char *)rest.at;
	*out = (struct origin){ open_in_proc(call->thread, is_fd ? "fd/" : "", link), tail + strspn(tail, "/"), 0 };
	return true;
}

static struct origin origin_of(const struct call *call, const char *path)
{
	struct origin origin;
	if (starts_at_self(call, path, &origin))
		return origin;
	if (path[0] != '/')
		return (struct origin){ open_in_proc(call->thread, "cwd", bytes_of("")), path, 0 };
	int root = open_in_proc(call->thread, "root", bytes_of(""));
	return (struct origin){ root, path, root < 0 || is_own_root(root) ? 0 : RESOLVE_IN_ROOT };
}

static int open_from(struct origin *origin)
{
	if (!origin->rest[0])
		return fd_move(&origin->fd);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = origin->resolve };
	long fd = origin->resolve ? syscall(SYS_openat2, origin->fd, origin->rest, &how, sizeof(how))
	                          : openat(origin->fd, origin->rest, O_PATH | O_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

/*
 * 0 if a socket is bound to the file and the caller may use it, else what connecting would give. A datagram
 * socket finds that out unseen: it is turned away for its type, or is connected without a word sent.
 */
static int probe(const struct call *call)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && (connect(fd, &call->to.any, call->to_length) == 0 || errno == EPROTOTYPE || errno == EPERM))
		return 0;
	return -errno;
}

/* Opens the file with the caller's permissions, and from then on the call means that inode, whatever the path becomes.
 */
static int pin(struct call *call)
{
	char path[sizeof(call->to.path.sun_path) + 1] = "";
	if (call->to_length > sizeof(call->to.path))
		return -EINVAL;
	memcpy(path, call->to.path.sun_path, call->to_length - PATH_OFFSET);
	struct origin origin = origin_of(call, path);
	if (origin.fd < 0)
		return -errno;
	struct guise guise;
	int result = guise_assume(call->thread, &guise);
	if (result == 0) {
		call->held = open_from(&origin);
		call->to_length = sizeof(call->to.path);
		snprintf(call->to.path.sun_path, sizeof(call->to.path.sun_path), "/proc/self/fd/%d", call->held);
		result = call->held < 0 ? call->held : probe(call);
		guise_drop(&guise);
	}
	fd_close(&origin.fd);
	return result;
}

/* In a mount namespace of its own the caller can put any socket at any path, so the path must hold out here too. */
static bool names_file(const char *path, const struct stat *file)
{
	char real[PATH_MAX];
	struct stat named;
	return realpath(path, real) && strcmp(real, path) == 0 && lstat(path, &named) == 0 &&
	       named.st_dev == file->st_dev && named.st_ino == file->st_ino;
}

void unix_call_route(struct gate *gate, struct call *call)
{
	struct message request = { .type = MSG_UNIX };
	struct stat file = { 0 };
	char path[PATH_MAX] = "";
	int result = pin(call);
	if (result == 0 &&
	    (fstat(call->held, &file) < 0 || readlink(call->to.path.sun_path, path, sizeof(path) - 1) < 0))
		result = -errno;
	if (result < 0) {
		call_answer(call, result);
		return;
	}
	call->attempt = try_as_caller;
	if (unix_owner_is_jail(gate->diag, &file)) {
		call_pass(call);
		return;
	}
	request.text = path;
	request.reason = names_file(path, &file) ? REASON_RULE : REASON_FOREIGN_PATH;
	question_ask_unix(gate, call, request);
}
