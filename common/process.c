#include "common/process.h"

#include "common/bytes.h"
#include "common/fd.h"
#include "common/util.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	ARGUMENTS_MAX = 6 * 1024 * 1024, /* the kernel takes no more */
};

struct kin {
	pid_t pid, parent;
};

/* The fields of /proc/PID/stat that follow the state. */
enum stat_field {
	STAT_PARENT,
	STAT_TERMINAL = 3,
};

/* Returns the state. */
static char read_stat(pid_t pid, enum stat_field field, int *value)
{
	/* /proc/PID/stat would sum over all the threads of the process. */
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, pid);
	AUTO_FREE char *text = NULL;
	/* The name, in brackets, may hold anything; no later field holds a bracket. */
	char *end = file_read(path, PROC_FILE_MAX, &text) < 0 ? NULL : strrchr(text, ')');
	if (!end || strlen(end) < sizeof(") S 1"))
		return 0;
	char *next = end + strlen(") S");
	for (unsigned i = 0; i <= field; i++)
		*value = (int)strtol(next, &next, 10);
	return end[2];
}

char process_state(pid_t pid)
{
	return read_stat(pid, STAT_PARENT, &(pid_t){ 0 });
}

pid_t process_parent(pid_t pid)
{
	pid_t parent = 0;
	read_stat(pid, STAT_PARENT, &parent);
	return parent;
}

dev_t process_terminal(pid_t pid)
{
	int device = 0;
	read_stat(pid, STAT_TERMINAL, &device);
	return (unsigned)device;
}

int process_open(pid_t pid)
{
	long fd = syscall(SYS_pidfd_open, pid, 0);
	return fd < 0 ? -errno : (int)fd;
}

int process_copy_fd(int process, int number)
{
	long fd = process < 0 ? -1 : syscall(SYS_pidfd_getfd, process, number, 0);
	return process < 0 ? process : fd < 0 ? -errno : (int)fd;
}

pid_t process_id(int process)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", process);
	AUTO_FREE char *text = NULL;
	id_t pid = 0;
	if (file_read(path, PROC_FILE_MAX, &text) > 0)
		process_status_numbers(text, "Pid", &pid, 1);
	return (pid_t)pid;
}

bool process_shares_namespace(pid_t pid, const char *kind)
{
	char their_path[64], our_path[64];
	snprintf(their_path, sizeof(their_path), "/proc/%d/ns/%s", pid, kind);
	snprintf(our_path, sizeof(our_path), "/proc/self/ns/%s", kind);
	struct stat theirs, ours;
	return stat(their_path, &theirs) == 0 && stat(our_path, &ours) == 0 && theirs.st_ino == ours.st_ino;
}

int process_find_folder(pid_t pid, char out[PATH_MAX])
{
	char link[sizeof("/proc/2147483647/cwd")];
	snprintf(link, sizeof(link), "/proc/%d/cwd", pid);
	return realpath(link, out) ? 0 : -errno;
}

static bool is_program_in(const char *work, struct bytes folder, const char *name, char out[PATH_MAX])
{
	bool is_absolute = (folder.len ? folder.at[0] : name[0]) == '/';
	return snprintf(out, PATH_MAX, "%s/%.*s/%s", is_absolute ? "" : work, BYTES_ARGS(folder), name) < PATH_MAX &&
	       access(out, X_OK) == 0;
}

bool process_find_program(const char *work, const char *name, char out[PATH_MAX])
{
	if (strchr(name, '/'))
		return is_program_in(work, bytes_of(""), name, out);
	struct bytes rest = bytes_of(getenv("PATH") ?: "/bin:/usr/bin");
	for (struct bytes folder; bytes_word(&rest, ":", &folder);)
		if (is_program_in(work, folder, name, out))
			return true;
	return false;
}

static ssize_t list_all(struct kin **out)
{
	DIR *folder = opendir("/proc");
	if (!folder)
		return -errno;
	ssize_t count = 0, room = 0;
	for (struct dirent *entry; (entry = readdir(folder));) {
		struct kin kin = { .pid = (pid_t)strtol(entry->d_name, NULL, 10) };
		if (kin.pid <= 0 || !read_stat(kin.pid, STAT_PARENT, &kin.parent))
			continue;
		if (count == room) {
			room = 2 * room + 256;
			struct kin *grown = reallocarray(*out, (size_t)room, sizeof(kin));
			if (!grown) {
				count = -ENOMEM;
				break;
			}
			*out = grown;
		}
		(*out)[count++] = kin;
	}
	closedir(folder);
	return count;
}

int process_descendants(struct process_list *out)
{
	AUTO_FREE struct kin *all = NULL;
	ssize_t total = list_all(&all);
	if (total < 0)
		return (int)total;
	if (!all) /* not even this process is listed */
		return -ESRCH;
	struct process_list list = { .pids = calloc((size_t)total + 1, sizeof(pid_t)) };
	if (!list.pids)
		return -ENOMEM;
	pid_t parent = getpid();
	for (size_t next = 0; parent; parent = list.pids[next++]) {
		for (ssize_t i = 0; i < total; i++) {
			if (all[i].parent != parent)
				continue;
			list.pids[list.count++] = all[i].pid;
			all[i].parent = -1; /* the list is no snapshot, and a reused pid could close a circle */
		}
	}
	*out = list;
	return 0;
}

int process_status(pid_t pid, char **out)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	ssize_t length = file_read(path, PROC_FILE_MAX, out);
	return length < 0 ? (int)length : 0;
}

/* The kernel escapes line ends in the process's name, so no line here can be forged. */
const char *process_status_field(const char *status, const char *name)
{
	char label[32];
	int length = snprintf(label, sizeof(label), "\n%s:", name);
	const char *found = strstr(status, label);
	return found ? found + length : "";
}

static uint64_t signals_in(const char *status, const char *field)
{
	return strtoull(process_status_field(status, field), NULL, 16);
}

uint64_t process_pending_signals(pid_t thread)
{
	AUTO_FREE char *status = NULL;
	if (process_status(thread, &status) < 0)
		return 0;
	return (signals_in(status, "SigPnd") | signals_in(status, "ShdPnd")) & ~signals_in(status, "SigBlk");
}

size_t process_status_numbers(const char *status, const char *name, id_t *out, size_t room)
{
	struct bytes rest = bytes_of(process_status_field(status, name)), line = { 0 }, word;
	bytes_until(&rest, '\n', &line);
	size_t count = 0;
	for (uint64_t id; count < room && bytes_word(&line, " \t", &word) && bytes_number(word, UINT32_MAX, &id);)
		out[count++] = (id_t)id;
	return count;
}

void process_rename(const char *name)
{
	prctl(PR_SET_NAME, name, 0, 0, 0);
	AUTO_FREE char *arguments = NULL;
	ssize_t size = file_read("/proc/self/cmdline", ARGUMENTS_MAX, &arguments);
	if (size > 0)
		snprintf(memset(program_invocation_name, 0, (size_t)size), (size_t)size, "%s", name);
}

int process_lost(struct fault *fault, const char *name, int status)
{
	return fault_set(fault, 0, NULL, "lost the %s (%s); the jail was ended", name,
	                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed");
}
