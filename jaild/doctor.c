/* jaild doctor: finds out whether a jail works here by starting one. */
#include "common/fd.h"
#include "jaild/commands.h"
#include "jaild/launcher.h"
#include "jaild/say.h"
#include "seccomp/confine.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* The trial's command. It has no rules, so a connect that goes through the gate and the bridge comes back denied. */
static int try_to_leave(void)
{
	const struct endpoint nowhere = { ADDRESS_V4(192, 0, 2, 1), 9 };
	AUTO_CLOSE int fd = endpoint_socket(&nowhere, SOCK_STREAM);
	return endpoint_connect(fd, &nowhere) == -EACCES ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_trial(struct options *options)
{
	struct fault fault;
	struct ending ending;
	options->quiet = true;
	options->in_place_of_command = try_to_leave;
	dup2(STDOUT_FILENO, STDERR_FILENO);
	if (launcher_run(options, &ending, &fault) < 0)
		return say_fault(&fault);
	if (ending.status != 0 || !ending.denied)
		say("a jail started, but its connect was not judged");
	return ending.status != 0 || !ending.denied;
}

static void describe(void)
{
	struct utsname system = { 0 };
	struct rlimit descriptors = { 0 };
	uname(&system);
	getrlimit(RLIMIT_NOFILE, &descriptors);
	AUTO_CLOSE int v6 = endpoint_socket(&(struct endpoint){ LOOPBACK_V6, 0 }, SOCK_DGRAM);
	printf("version:      jaild " JAILD_VERSION "\n");
	printf("kernel:       Linux %s, %s\n", system.release, system.machine);
	printf("user:         %u%s\n", geteuid(), geteuid() == 0 ? " (root)" : "");
	printf("IPv6:         %s\n", endpoint_bind(v6, &(struct endpoint){ LOOPBACK_V6, 0 }) == 0 ? "yes" : "no");
	printf("descriptors:  %ju, two for each connection\n", (uintmax_t)descriptors.rlim_max);
	printf("signals:      %s\n", confine_holds_calls() ? "seldom interrupt a connect"
	                                                   : "can interrupt a connect (less so from Linux 5.19)");
	fflush(stdout);
}

int doctor_main(struct options *options)
{
	struct fault fault;
	if (options->operand_count) {
		fault_set(&fault, 0, "jaild doctor", "doctor takes no arguments");
		return say_fault(&fault);
	}
	describe();
	/* In a process of its own, since a launcher gives up its stdout. */
	signal(SIGCHLD, SIG_DFL);
	int status = EXIT_FAILURE;
	pid_t trial = fork();
	if (trial == 0)
		_exit(run_trial(options));
	if (trial < 0 || waitpid(trial, &status, 0) < 0) {
		fault_set(&fault, errno, NULL, "cannot start a process");
		say_fault(&fault);
	}
	puts(status == 0 ? "A jail can start here: namespaces, the filter, the gate and the bridge all work."
	                 : "No jail can start here.");
	return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
