/* Makes 32-bit and x32 system calls on x86-64, each with arguments that can do nothing, and prints their errors. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
static const struct {
	const char *name;
	int number;
} calls[] = {
	{ "close", 6 },    { "socketcall", 102 }, { "socket", 359 },   { "socketpair", 360 },     { "connect", 362 },
	{ "sendto", 369 }, { "sendmsg", 370 },    { "sendmmsg", 345 }, { "io_uring_setup", 425 },
};

enum {
	X32_CONNECT = 0x40000000 | 42
};

int main(void)
{
	printf("{");
	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++) {
		int result = calls[i].number;
		__asm__ volatile("int $0x80"
		                 : "+a"(result)
		                 : "b"(-1), "c"(0), "d"(0), "S"(0), "D"(0)
		                 : "r8", "r9", "r10", "r11", "memory");
		printf("'%s': '%s', ", calls[i].name, result < 0 ? strerrorname_np(-result) : "ok");
	}
	printf("'x32 connect': '%s'}\n", syscall(X32_CONNECT, -1, 0, 0) < 0 ? strerrorname_np(errno) : "ok");
	return 0;
}
#else
int main(void)
{
	fputs("only on x86-64 can a 64-bit program make 32-bit calls\n", stderr);
	return 1;
}
#endif
