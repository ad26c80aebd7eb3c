#include "jaild/command.h"

#include "common/channel.h"
#include "common/fd.h"
#include "jaild/diagnosis.h"
#include "jaild/environment.h"
#include "jaild/say.h"
#include "jaild/status.h"
#include "seccomp/caller.h"
#include "seccomp/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What root keeps, of those that it had: enough for su, chown and apt, and nothing over the network or the gate. */
static const uint64_t ROOT_KEEPS = CAP_BIT(CAP_CHOWN) | CAP_BIT(CAP_DAC_OVERRIDE) | CAP_BIT(CAP_DAC_READ_SEARCH) |
                                   CAP_BIT(CAP_FOWNER) | CAP_BIT(CAP_FSETID) | CAP_BIT(CAP_KILL) | CAP_BIT(CAP_SETGID) |
                                   CAP_BIT(CAP_SETUID) | CAP_BIT(CAP_SETPCAP) | CAP_BIT(CAP_NET_BIND_SERVICE) |
                                   CAP_BIT(CAP_SYS_CHROOT) | CAP_BIT(CAP_MKNOD) | CAP_BIT(CAP_AUDIT_WRITE) |
                                   CAP_BIT(CAP_SETFCAP);

static bool close_if_socket(int fd, int folder, const char *name, void *context)
{
	const struct options *options = context;
	struct stat status;
	if (fd > STDERR_FILENO && !fd_is_listed(fd, options->keep_fds, options->keep_fd_count) &&
	    (fstat(fd, &status) < 0 || S_ISSOCK(status.st_mode)))
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return false;
}

/*
 * The new user namespace gave this process every capability. With no_new_privs, no exec can bring back one that leaves
 * the permitted set. The bounding set goes back to what it was and no further: ping, with its file capability, would
 * not start.
 */
static int drop_capabilities(const struct heritage *heritage)
{
	for (int capability = 0; prctl(PR_CAPBSET_READ, capability, 0, 0, 0) >= 0; capability++)
		if (!(heritage->bounding & CAP_BIT(capability)) && prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) < 0)
			return -errno;
	uint64_t kept = geteuid() == 0 ? heritage->caps.permitted & ROOT_KEEPS : 0;
	return caps_set(&(struct caps){ .effective = kept, .permitted = kept });
}

static int confine(const struct options *options, const struct heritage *heritage, int channel, struct fault *fault)
{
	int result = fd_each(0, close_if_socket, (void *)options);
	if (result < 0)
		return fault_set(fault, -result, NULL, "cannot close inherited sockets");
	if ((result = drop_capabilities(heritage)) < 0)
		return fault_set(fault, -result, NULL, "cannot drop capabilities");
	AUTO_CLOSE int listener = confine_command(policy_judge_any_path(&options->settings.policy).allowed);
	if (listener < 0)
		return diagnose(fault, STEP_FILTER, -listener);
	if ((result = environment_prepare(options, fault)) < 0) /* only now, as the diagnosis looks at JAILD */
		return result;
	channel_tell(channel, &(struct message){ .type = MSG_READY, .value = listener });
	return channel_await(channel, &(struct message){ 0 }, fault);
}

/* execvp() says EACCES for a missing command too, if some folder in PATH is closed to the user. */
static bool is_on_path(const char *name)
{
	struct bytes rest = bytes_of(getenv("PATH") ?: "/bin:/usr/bin");
	for (struct bytes folder; bytes_word(&rest, ":", &folder);) {
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "%.*s/%s", BYTES_ARGS(folder), name);
		if (access(path, F_OK) == 0)
			return true;
	}
	return false;
}

static int execute(char **argv)
{
	execvp(argv[0], argv);
	int error = errno;
	bool is_bare = !strchr(argv[0], '/');
	if (is_bare && (error == ENOENT || error == EACCES) && !is_on_path(argv[0])) {
		say("%s: command not found%s", argv[0],
		    strchr(argv[0], ' ') ? "; for a shell's command line, use: sh -c '...'" : "");
		return STATUS_NOT_FOUND;
	}
	say("cannot run %s: %s", argv[0], strerror(error));
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static int command_main(const struct options *options, const struct heritage *heritage, int channel)
{
	struct fault fault;
	if (confine(options, heritage, channel, &fault) < 0) {
		channel_tell_fault(channel, &fault);
		return STATUS_FAILED;
	}
	/* Only now: a process that has changed its ids cannot be reached until it has run a program. */
	if (account_enter(&options->account, &fault) < 0)
		return say_fault(&fault);
	heritage_restore(heritage);
	return options->in_place_of_command ? options->in_place_of_command() : execute(options->operands);
}

int command_fork(const struct options *options, const struct heritage *heritage, struct command_process *out,
                 struct fault *fault)
{
	int ends[2];
	if (channel_pair(ends, fault) < 0)
		return -EIO;
	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return fault_set(fault, errno, NULL, "cannot start the command's process");
	if (pid == 0) {
		fd_close(&ours);
		_exit(command_main(options, heritage, theirs));
	}
	*out = (struct command_process){ pid, fd_move(&ours) };
	return 0;
}

/* The listener is taken the way every socket will be, so a machine that forbids that shows now. */
int command_take_listener(const struct command_process *command, struct fault *fault)
{
	struct message ready = { 0 };
	int result = channel_await(command->channel, &ready, fault);
	if (result < 0)
		return result;
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, command->pid, 0);
	AUTO_CLOSE int listener = pidfd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, pidfd, ready.value, 0);
	if (listener < 0)
		return diagnose(fault, STEP_TAKE_DESCRIPTOR, errno);
	uint64_t copy;
	result = caller_read(command->pid, (uintptr_t)&ROOT_KEEPS, &copy, sizeof(copy));
	if (result < 0)
		return diagnose(fault, STEP_READ_MEMORY, -result);
	return fd_move(&listener);
}

void command_release(struct command_process *command)
{
	channel_tell(command->channel, &(struct message){ .type = MSG_READY });
	fd_close(&command->channel);
}
