#include "jaild/report/closed_sockets.h"

#include "common/exit_status.h"
#include "common/fd.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct search {
	const int *kept;
	size_t kept_count;
	bool closes_folders;
	struct closed_sockets *found;
};

static void note_if_closed(int fd, const void *context)
{
	const struct search *search = context;
	bool is_inherited = fcntl(fd, F_GETFD) == 0; /* all that jaild opens itself is close-on-exec */
	if (fd <= STDERR_FILENO || !is_inherited || fd_is_listed(fd, search->kept, search->kept_count))
		return;
	bool is_folder = search->closes_folders && fd_leads_to_paths(fd);
	if (!is_folder && !fd_is_socket(fd))
		return;
	search->found->has_folder |= is_folder;
	if (search->found->count < CLOSED_SOCKETS_SHOWN)
		search->found->shown[search->found->count] = fd;
	search->found->count++;
}

struct closed_sockets closed_sockets_find(const int *kept, size_t kept_count, bool closes_folders)
{
	struct closed_sockets found = { 0 };
	fd_each(note_if_closed, &(struct search){ kept, kept_count, closes_folders, &found });
	return found;
}

static const char *format_line(const struct closed_sockets *closed, char out[SAY_LINE_MAX])
{
	char flags[CLOSED_SOCKETS_SHOWN * sizeof(" --keep-fd -2147483648")], *end = flags;
	for (size_t i = 0; i < closed->count && i < CLOSED_SOCKETS_SHOWN; i++)
		end += sprintf(end, " --keep-fd %d", closed->shown[i]);
	const char *noun = closed->has_folder ? "descriptor" : "socket";
	if (closed->count == 1)
		return say_format(out, "an inherited %s was closed; if the command needs it:%s", noun, flags);
	return say_format(out, "%zu inherited %ss were closed; if the command needs them:%s%s", closed->count, noun,
	                  flags, closed->count > CLOSED_SOCKETS_SHOWN ? " ..." : "");
}

void closed_sockets_mention(const struct closed_sockets *closed, int wait_status)
{
	int code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : EXIT_FAILURE;
	if (closed->count && code != EXIT_SUCCESS && code != STATUS_CANNOT_RUN && code != STATUS_NOT_FOUND)
		say_unless_stuck(format_line(closed, (char[SAY_LINE_MAX]){ "" }));
}
