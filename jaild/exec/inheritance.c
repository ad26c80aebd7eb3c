#include "jaild/exec/inheritance.h"

#include "common/fd.h"

#include <fcntl.h>
#include <unistd.h>

struct handing {
	struct channel *monitor;
	const struct terminal *terminal;
	const int *kept;
	size_t kept_count;
	int null;
};

/* If no copy can be made, the monitor sees that one is missing, and refuses to start the command. */
void inheritance_lend(struct channel *monitor, enum descriptor_role role, int fd, int number)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	channel_send(monitor, &(struct message){ MSG_DESCRIPTOR, .descriptor = { role, number } }, &copy);
}

static void send_if_inherited(int fd, const void *context)
{
	const struct handing *handing = context;
	if (fcntl(fd, F_GETFD) != 0) /* all that jaild opens itself is close-on-exec */
		return;
	bool is_kept = fd_is_listed(fd, handing->kept, handing->kept_count);
	inheritance_lend(handing->monitor, is_kept ? DESCRIPTOR_KEPT : DESCRIPTOR_INHERITED,
	                 terminal_stand_in(handing->terminal, fd), fd);
	if (fd > STDERR_FILENO)
		close(fd);
	else if (fd != STDERR_FILENO)
		dup3(handing->null, fd, O_CLOEXEC);
}

int inheritance_send(struct channel *monitor, const struct terminal *terminal, const int *kept, size_t kept_count,
                     struct fault *fault)
{
	AUTO_CLOSE int null = fd_open_at(AT_FDCWD, "/dev/null", O_RDWR);
	AUTO_CLOSE int folder =
	        fd_open_at(AT_FDCWD, "/proc/self/cwd", O_PATH); /* which works even if it may not be searched */
	int result = null < 0     ? null
	             : folder < 0 ? folder
	                          : fd_each(send_if_inherited,
	                                    &(struct handing){ monitor, terminal, kept, kept_count, null });
	if (result < 0)
		return fault_set(fault, -result, NULL, "cannot hand over the command's descriptors");
	AUTO_FREE char *path = getcwd(NULL, 0);
	channel_send(monitor, &(struct message){ MSG_FOLDER, .folder = { path } }, &folder);
	return 0;
}
