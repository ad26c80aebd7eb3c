/* Runs at build time, and prints the filters as C, so that no start has to compile them. */
#include "seccomp/filters/table.h"

#include <err.h>
#include <linux/filter.h>
#include <stdio.h>

enum {
	API_WITH_NOTIFICATIONS = 5
};

static void print(const char *name, scmp_filter_ctx filter, int result)
{
	FILE *code = tmpfile();
	if (result < 0 || !code || seccomp_export_bpf(filter, fileno(code)) < 0)
		errx(EXIT_FAILURE, "cannot compile %s (%d)", name, result);
	seccomp_release(filter);
	rewind(code);
	size_t count = 0;
	printf("\nstatic const struct sock_filter %s_code[] = {\n", name);
	for (struct sock_filter line; fread(&line, sizeof(line), 1, code) == 1; count++)
		printf("\t{ %#x, %u, %u, %#x },\n", line.code, line.jt, line.jf, line.k);
	printf("};\nconst struct sock_fprog %s = { %zu, (struct sock_filter *)%s_code };\n", name, count, name);
	fclose(code);
}

int main(void)
{
	scmp_filter_ctx filter;
	seccomp_api_set(API_WITH_NOTIFICATIONS); /* whatever the kernel of this machine can do */
	puts("#include \"seccomp/confine.h\"");
	int result = table_for_command(&filter, false);
	print("command_filter", filter, result);
	result = table_for_command(&filter, true);
	print("command_filter_with_datagrams", filter, result);
	result = table_for_bridge(&filter);
	print("bridge_filter", filter, result);
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
