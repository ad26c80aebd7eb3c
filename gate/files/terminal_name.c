#include "gate/files/terminal_name.h"

#include "common/fd.h"
#include "common/path.h"
#include "gate/files/mounts.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
	PSEUDO_TERMINALS_MAX = 4096, /* the default of kernel.pty.max */
};

/* The kernel gives out the lowest number that is free, and none is in use yet. */
static int hold_number(const struct stage *stage, unsigned long number)
{
	int masters[PSEUDO_TERMINALS_MAX];
	size_t count = 0;
	while (count <= number && count < COUNT(masters) &&
	       (masters[count] = stage_open_source(stage, "/dev/ptmx", O_RDONLY | O_NOCTTY)) >= 0)
		count++;
	int held = count > number ? masters[--count] : -1;
	while (count > 0)
		fd_close(&masters[--count]);
	return held;
}

static bool find_name(char out[PATH_MAX])
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (ioctl(fd, TIOCGPTN, &(unsigned){ 0 }) < 0 && ttyname_r(fd, out, PATH_MAX) == 0) /* not a master */
			return true;
	return false;
}

int terminal_name_keep(const struct view *view)
{
	char path[PATH_MAX];
	if (!find_name(path) || file_plan_judge(view->stage.plan, path).access == ACCESS_HIDDEN)
		return -1;
	int held = path_is_within(path, "/dev/pts")
	                   ? hold_number(&view->stage, strtoul(path_below(path, "/dev/pts"), NULL, 10))
	                   : -1;
	AUTO_CLOSE int source = mounts_open(view->stage.host, path, O_PATH);
	AUTO_CLOSE int mount = mounts_copy(source, MOUNT_READ_ONLY);
	AUTO_CLOSE int target = mounts_open(view->stage.root, path, O_PATH);
	mounts_attach(mount, target);
	return held;
}
