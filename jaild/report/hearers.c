#include "jaild/report/hearers.h"

#include "common/fd.h"
#include "common/process.h"
#include "jaild/report/line_writer.h"
#include "jaild/report/say.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool concerns(const struct hearer *hearer, pid_t exec)
{
	return exec == EVERY_EXEC || (exec != NO_EXEC && exec == hearer->monitor);
}

bool hearers_include(const struct hearers *hearers, pid_t exec)
{
	const struct hearer *hearer;
	LIST_FOREACH(hearer, &hearers->all, link)
		if (concerns(hearer, exec))
			return true;
	return false;
}

/* EVERY_EXEC means that the walk did not end in the jail. */
static pid_t walk_up(const struct hearers *hearers, pid_t pid)
{
	for (size_t steps = 0; pid > 0 && steps < ANCESTORS_MAX; steps++) {
		pid = process_parent(pid);
		if (pid == hearers->gate)
			return NO_EXEC;
		if (hearers_include(hearers, pid))
			return pid;
	}
	return EVERY_EXEC;
}

pid_t hearers_find_exec(const struct hearers *hearers, pid_t process)
{
	if (LIST_EMPTY(&hearers->all))
		return NO_EXEC;
	pid_t exec = walk_up(hearers, process);
	/* The killing may have begun, and a process whose monitor has died first looks like one that never had any. */
	return exec == NO_EXEC && hearers->denials_kill ? EVERY_EXEC : exec;
}

void hearers_note_denial(struct hearers *hearers, pid_t exec)
{
	struct hearer *hearer;
	LIST_FOREACH(hearer, &hearers->all, link)
		hearer->has_denial |= concerns(hearer, exec);
}

static int copy_stderr_of(const struct hearers *hearers, pid_t process)
{
	/* Opened before the walk: if it still gives a descriptor afterwards, the walk was about the same process. */
	AUTO_CLOSE int handle = process_open(process);
	return walk_up(hearers, process) == EVERY_EXEC ? -ESRCH : process_copy_fd(handle, STDERR_FILENO);
}

static void hold(struct hearers *hearers, const char *line)
{
	for (size_t i = 0; i < hearers->held_count; i++)
		if (strcmp(hearers->held[i], line) == 0)
			return;
	char *copy = hearers->held_count < HELD_LINES_MAX ? strdup(line) : NULL;
	if (copy)
		hearers->held[hearers->held_count++] = copy;
	else
		hearers->dropped_count++;
}

void hearers_release(struct hearers *hearers)
{
	char line[SAY_LINE_MAX];
	hearers->spares_screen = false;
	for (size_t i = 0; i < hearers->held_count; i++) {
		say_unless_stuck(hearers->held[i]);
		free(hearers->held[i]);
	}
	if (hearers->dropped_count)
		say_unless_stuck(
		        say_format(line, "and %zu more; --log FILE records every denial", hearers->dropped_count));
	hearers->held_count = hearers->dropped_count = 0;
}

bool hearers_tell(struct hearers *hearers, pid_t exec, pid_t process, const char *line)
{
	bool tells_caller = hearers->prefers_caller || (exec == NO_EXEC && !hearers->has_own_stderr);
	AUTO_CLOSE int stream = tells_caller ? copy_stderr_of(hearers, process) : -1;
	if (hearers->spares_screen &&
	    (stream < 0 ? !hearers_include(hearers, exec) : fd_is_same_file(STDERR_FILENO, stream))) {
		hold(hearers, line);
		return true;
	}
	if (stream >= 0) {
		courier_deliver(&stream, line);
		return true;
	}
	const struct hearer *hearer;
	LIST_FOREACH(hearer, &hearers->all, link) {
		stream = concerns(hearer, exec) ? fcntl(hearer->fd, F_DUPFD_CLOEXEC, 0) : -1;
		if (stream >= 0)
			courier_deliver(&stream, line);
	}
	return !hearers->has_own_stderr || hearers->spares_screen ||
	       (exec != EVERY_EXEC && hearers_include(hearers, exec));
}
