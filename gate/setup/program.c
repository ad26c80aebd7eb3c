#include "gate/setup/program.h"

#include "common/exit_status.h"
#include "common/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void close_if_way_out(int fd, const void *context)
{
	const struct gate_config *config = context;
	if (fd > STDERR_FILENO && !fd_is_listed(fd, config->keep_fds, config->keep_fd_count) &&
	    (fd_is_socket(fd) || (config->file_plan && fd_leads_to_paths(fd))))
		fcntl(fd, F_SETFD, FD_CLOEXEC);
}

int program_close_ways_out(const struct gate_config *config, struct fault *fault)
{
	for (int fd = 0; config->file_plan && fd <= STDERR_FILENO; fd++)
		if (fd_leads_to_paths(fd) && !fd_is_listed(fd, config->keep_fds, config->keep_fd_count))
			return fault_set(fault, 0, "redirecting it from /dev/null",
			                 "descriptor %d is a folder, through which file rules would not hold", fd);
	int result = fd_each(close_if_way_out, config);
	return result < 0 ? fault_set(fault, -result, NULL, "cannot close inherited sockets") : 0;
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

int program_execute(char **argv, struct fault *why)
{
	execvp(argv[0], argv);
	int error = errno;
	bool is_unknown = !strchr(argv[0], '/') && (error == ENOENT || error == EACCES) && !is_on_path(argv[0]);
	if (is_unknown)
		fault_set(why, 0, NULL, "%s: command not found%s", argv[0],
		          strchr(argv[0], ' ') ? "; for a shell's command line, use: sh -c '...'" : "");
	else
		fault_set(why, error, NULL, "cannot run %s", argv[0]);
	return is_unknown || error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int program_execute_or_tell(char **argv, struct channel *tell)
{
	struct fault why;
	int status = program_execute(argv, &why);
	channel_send(tell, &(struct message){ MSG_NOTICE, .notice = { why.cause } }, NULL);
	return status;
}
