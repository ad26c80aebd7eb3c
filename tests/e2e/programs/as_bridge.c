/* Tries what a subverted bridge would, before and after it confines itself as the bridge does. Prints both results. */
#include "seccomp/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

static void show(const char *name, long result)
{
	printf("'%s': '%s', ", name, result == -1 ? strerrorname_np(errno) : "ok");
}

static void try_all(void)
{
	printf("{");
	show("tcp", socket(AF_INET, SOCK_STREAM, 0));
	show("unix", socket(AF_UNIX, SOCK_STREAM, 0));
	show("write", open("file", O_WRONLY | O_CREAT, 0600));
	show("read", open("file", O_RDONLY));
	show("unlink", unlink("file"));
	show("exec", execl("missing", "missing", NULL));
	show("ptrace", ptrace(PTRACE_CONT, getpid(), 0, 0));
	show("kill", kill(getpid(), 0));
	show("code", (long)mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	puts("}");
	fflush(stdout);
}

int main(void)
{
	struct fault fault;
	try_all();
	if (confine_bridge(&fault) < 0)
		return 1;
	try_all();
	return 0;
}
