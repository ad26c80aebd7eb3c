/*
 * Tries what a subverted gate or bridge would, before and after it loads the filter whose code is on its standard
 * input. Prints both results. Each call is harmless, or has arguments that the kernel rejects before it asks for a
 * privilege. So only the filter answers EPERM.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void show(const char *name, long result)
{
	fprintf(stderr, "'%s': '%s', ", name, result == -1 ? strerrorname_np(errno) : "ok");
}

static void try_all(void)
{
	fputs("{", stderr);
	show("tcp", socket(AF_INET, SOCK_STREAM, 0));
	show("unix", socket(AF_UNIX, SOCK_STREAM, 0));
	show("write", open("file", O_WRONLY | O_CREAT, 0600));
	show("update", open("file", O_RDWR));
	show("create", open("file", O_RDONLY | O_CREAT, 0600));
	show("truncate", open("file", O_RDONLY | O_TRUNC));
	show("openat2", syscall(SYS_openat2, AT_FDCWD, "file", NULL, 0));
	show("read", open(".", O_RDONLY));
	show("chmod", chmod("file", 0600));
	show("rename", rename("file", "file"));
	show("mkdir", mkdir("file", 0700));
	show("unlink", unlink("file"));
	show("exec", execl("missing", "missing", NULL));
	show("execveat", syscall(SYS_execveat, AT_FDCWD, "missing", (char *[]){ "missing", NULL }, NULL, 0));
	show("clone", syscall(SYS_clone, CLONE_THREAD, 0, 0, 0, 0));
	show("clone3", syscall(SYS_clone3, NULL, 0));
	show("ptrace", ptrace(PTRACE_CONT, getpid(), 0, 0));
	show("kill", kill(getpid(), 0));
	show("yield", sched_yield());
	show("code", (long)mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	show("mount", mount("none", "missing", "tmpfs", 0, NULL));
	show("umount", umount("missing"));
	show("open_tree", syscall(SYS_open_tree, AT_FDCWD, "missing", 0));
	show("chroot", chroot("missing"));
	show("unshare", unshare(0));
	show("setns", setns(-1, 0));
	fputs("}\n", stderr);
}

int main(void)
{
	static struct sock_filter code[BPF_MAXINSNS];
	struct sock_fprog filter = { fread(code, sizeof(*code), BPF_MAXINSNS, stdin), code };
	dup2(STDOUT_FILENO, STDERR_FILENO); /* the only descriptor that the gate may write to */
	try_all();
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0, 0) < 0)
		err(1, "cannot load the filter");
	try_all();
	return 0;
}
