#include "jaild/diagnosis.h"

#include "common/fd.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#define AT(step) (1U << (step))
#define ANY_STEP (~0U)
#define IN_NAMESPACES (AT(STEP_USER_NAMESPACE) | AT(STEP_ID_MAPS) | AT(STEP_NETWORK_NAMESPACE) | AT(STEP_LOOPBACK))
#define IN_TRACING (AT(STEP_TAKE_DESCRIPTOR) | AT(STEP_READ_MEMORY))

enum {
	SYSCTL_MAX = 4096
};

static bool sysctl_is(const char *path, const char *value)
{
	AUTO_FREE char *text = NULL;
	return file_read(path, SYSCTL_MAX, &text) > 0 && strcmp(text, value) == 0;
}

static bool kernel_is_old(void)
{
	struct utsname system;
	return uname(&system) == 0 && strverscmp(system.release, "5.14") < 0;
}

static bool is_wsl(void)
{
	struct utsname system;
	return uname(&system) == 0 && strcasestr(system.release, "microsoft");
}

static bool is_jailed(void)
{
	return getenv("JAILD") != NULL;
}

static bool is_filtered(void)
{
	return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
}

static bool is_root(void)
{
	return geteuid() == 0;
}

static bool debian_forbids(void)
{
	return sysctl_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n");
}

static bool apparmor_restricts(void)
{
	return sysctl_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
}

static bool yama_forbids(void)
{
	return sysctl_is("/proc/sys/kernel/yama/ptrace_scope", "3\n");
}

/* The first row that fits decides. An `error` of 0 fits any, and so does a missing test. */
static const struct {
	unsigned steps;
	int error;
	bool (*holds)(void);
	const char *remedy;
} remedies[] = {
	{ ANY_STEP, 0, kernel_is_old, "Linux 5.14 or later; this kernel is too old" },
	{ ANY_STEP, 0, is_jailed, "running it without jaild: this is already a jail, and jails do not nest" },
	{ AT(STEP_USER_NAMESPACE), ENOSPC, NULL,
	  "sudo sysctl user.max_user_namespaces=15000; user namespaces are switched off or used up" },
	{ AT(STEP_NETWORK_NAMESPACE), ENOSPC, NULL,
	  "sudo sysctl user.max_net_namespaces=15000; network namespaces are switched off or used up" },
	{ AT(STEP_USER_NAMESPACE), EPERM, debian_forbids,
	  "sudo sysctl kernel.unprivileged_userns_clone=1; user namespaces are switched off" },
	{ AT(STEP_USER_NAMESPACE) | AT(STEP_NETWORK_NAMESPACE), EINVAL, NULL,
	  "a kernel with CONFIG_USER_NS and CONFIG_NET_NS" },
	{ AT(STEP_ID_MAPS), EPERM, is_root,
	  "running the container as another user (--user 1000), or giving root CAP_SETFCAP, which mapping uid 0 "
	  "takes" },
	{ AT(STEP_FILTER), EBUSY, is_wsl,
	  "networkingMode=nat in .wslconfig; WSL2's mirrored networking holds the only seccomp notification listener" },
	{ AT(STEP_FILTER), EBUSY, NULL,
	  "starting jaild outside the sandbox or container manager that holds the only seccomp notification listener" },
	{ IN_TRACING, EPERM, yama_forbids,
	  "kernel.yama.ptrace_scope=2 or lower in /etc/sysctl.d, and a reboot; Yama at 3 lets no connect be served" },
	{ AT(STEP_USER_NAMESPACE) | IN_TRACING, 0, is_filtered,
	  "a seccomp profile that allows unshare, pidfd_getfd and process_vm_readv: make one from the container "
	  "runtime's default with jaild-seccomp-profile, and pass it with --security-opt seccomp=FILE" },
	{ IN_NAMESPACES, 0, apparmor_restricts,
	  "sudo install -m 644 " JAILD_DATADIR "/apparmor/jaild /etc/apparmor.d/ && sudo apparmor_parser -r "
	  "/etc/apparmor.d/jaild; AppArmor restricts user namespaces here" },
	{ AT(STEP_NETWORK_NAMESPACE), 0, is_filtered, "a seccomp profile that allows unshare with CLONE_NEWNET" },
	{ AT(STEP_USER_NAMESPACE), EPERM, NULL, "running jaild outside a chroot, and with its own ids mapped" },
	{ AT(STEP_FILTER), EINVAL, NULL, "a kernel with CONFIG_SECCOMP_FILTER" },
	{ AT(STEP_LOOPBACK), EOPNOTSUPP, NULL, "a kernel with CONFIG_IP_MULTIPLE_TABLES" },
};

int diagnose(struct fault *fault, enum step step, int error)
{
	static const char *const causes[] = {
		[STEP_USER_NAMESPACE] = "cannot create a user namespace",
		[STEP_ID_MAPS] = "cannot map ids into the user namespace",
		[STEP_NETWORK_NAMESPACE] = "cannot create a network namespace",
		[STEP_LOOPBACK] = "cannot set up the jail's loopback",
		[STEP_FILTER] = "cannot load the seccomp filter",
		[STEP_TAKE_DESCRIPTOR] = "cannot take a descriptor from the command (pidfd_getfd)",
		[STEP_READ_MEMORY] = "cannot read the command's memory (process_vm_readv)",
	};
	const char *remedy = NULL;
	for (size_t i = 0; !remedy && i < COUNT(remedies); i++)
		if (remedies[i].steps & AT(step) && (!remedies[i].error || remedies[i].error == error) &&
		    (!remedies[i].holds || remedies[i].holds()))
			remedy = remedies[i].remedy;
	return fault_set(fault, error, remedy, "%s", causes[step]);
}

int diagnose_proc(struct fault *fault)
{
	char self[16] = "";
	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid())
		return 0;
	return fault_set(fault, 0, "mount -t proc proc /proc", "/proc is missing, or is that of another pid namespace");
}
