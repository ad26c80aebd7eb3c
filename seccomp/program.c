#include "seccomp/program.h"

#include "common/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int program_add(scmp_filter_ctx filter, const struct call_rule *rules, size_t count)
{
	for (const struct call_rule *rule = rules; rule < rules + count; rule++) {
		unsigned conditions = 0;
		while (conditions < COUNT(rule->when) && rule->when[conditions].op)
			conditions++;
		int result = seccomp_rule_add_array(filter, rule->action, rule->number, conditions, rule->when);
		if (result < 0)
			return result;
	}
	return 0;
}

/* Not seccomp_load(): libseccomp 2.5 cannot set every flag. */
int program_load(scmp_filter_ctx filter, unsigned flags, unsigned optional)
{
	int ends[2];
	if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0)
		return -errno;
	AUTO_CLOSE int from = ends[0], to = ends[1];
	int result = seccomp_export_bpf(filter, to);
	if (result < 0)
		return result;
	struct sock_filter code[BPF_MAXINSNS];
	ssize_t size = read(from, code, sizeof(code));
	if (size < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -errno;
	struct sock_fprog program = { .len = (unsigned short)((size_t)size / sizeof(*code)), .filter = code };
	/* Before Linux 5.16 a filter otherwise turns on a mitigation that slows all of the process's code. */
	flags |= SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	long loaded = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | optional, &program);
	if (loaded < 0 && errno == EINVAL && optional)
		loaded = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
	return loaded < 0 ? -errno : (int)loaded;
}
