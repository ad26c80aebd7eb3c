/*
 * Runs one command in a named jail, and stands in for it meanwhile.
 *
 * The launcher only introduces this process to a monitor inside the jail (gate/exec/monitor.h). The monitor is then
 * sent what the command would have inherited, and later each signal. It reports when the command stops or ends. The
 * command uses the descriptors themselves, so no data passes through here but a terminal's.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct exec_request {
	char *const *arguments;
	const int *keep_fds;
	size_t keep_fd_count;
	bool has_terminal; /* if this process has one */
};

/*
 * Takes a connection to the jail's control socket. Returns a wait status: the command's, or that of an exit with 123 or
 * 125. It has then printed why. It leaves every signal blocked.
 */
int exec_command(int *control, const struct exec_request *request);
