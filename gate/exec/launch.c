#include "gate/exec/launch.h"

#include "common/bytes.h"
#include "common/fd.h"
#include "common/wipe.h"
#include "gate/setup/environment.h"

#include <argz.h>
#include <envz.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	IO_PRIORITY_OF_PROCESS = 1, /* IOPRIO_WHO_PROCESS, which older headers lack */
};

static const unsigned long PERSONALITY_QUERY = 0xffffffff;

static void take_state(struct launch_state *out)
{
	sigprocmask(SIG_BLOCK, NULL, &out->blocked);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&out->ignored, number);
	}
	umask(out->umask = umask(0));
	out->niceness = getpriority(PRIO_PROCESS, 0);
	out->policy = sched_getscheduler(0);
	sched_getparam(0, &out->priority);
	out->io_priority = (int)syscall(SYS_ioprio_get, IO_PRIORITY_OF_PROCESS, 0);
	out->personality = personality(PERSONALITY_QUERY);
	sched_getaffinity(0, sizeof(out->processors), &out->processors);
	for (int resource = 0; resource < RLIMIT_NLIMITS; resource++)
		getrlimit(resource, &out->limits[resource]);
}

static size_t measure(char *const *list, size_t *count)
{
	size_t size = 0;
	for (; list && list[*count]; ++*count)
		size += strlen(list[*count]) + 1;
	return size;
}

static char *put_list(char *end, char *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		end = stpcpy(end, list[i]) + 1;
	return end;
}

int launch_pack(char *const *arguments, struct fault *fault)
{
	struct launch_state state = { 0 };
	take_state(&state);
	environment_wipe_proxies();
	size_t size =
	        sizeof(state) + measure(arguments, &state.argument_count) + measure(environ, &state.variable_count);
	AUTO_FREE char *packed = malloc(size);
	if (!packed)
		return fault_no_memory(fault);
	char *end = put_list(mempcpy(packed, &state, sizeof(state)), arguments, state.argument_count);
	put_list(end, environ, state.variable_count);

	/* A limit on the size of files is meant for the command, and would hold for this one too. */
	const struct rlimit *sizes = &state.limits[RLIMIT_FSIZE];
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ sizes->rlim_max, sizes->rlim_max });
	signal(SIGXFSZ, SIG_IGN);
	int fd = fd_of_bytes(packed, size);
	return fd < 0 ? fault_set(fault, -fd, NULL, "cannot hand over the command's arguments") : fd;
}

static char **take_list(struct bytes *in, size_t count)
{
	char **list = count <= in->len ? calloc(count + 1, sizeof(*list)) : NULL;
	struct bytes text;
	for (size_t i = 0; list && i < count; i++) {
		if (!bytes_until(in, '\0', &text)) {
			free(list);
			return NULL;
		}
		list[i] = (char *)text.at;
	}
	return list;
}

int launch_unpack(int fd, struct launch *out, struct fault *fault)
{
	ssize_t size = fd_read_all(fd, LAUNCH_SIZE_MAX, &out->packed);
	struct bytes rest = { (const uint8_t *)out->packed, (size_t)MAX(size, 0) }, state;
	bool is_whole = bytes_take(&rest, sizeof(out->state), &state);
	if (is_whole)
		memcpy(&out->state, state.at, state.len);
	if (!is_whole || !(out->arguments = take_list(&rest, out->state.argument_count)) || !out->arguments[0] ||
	    !(out->variables = take_list(&rest, out->state.variable_count)))
		return fault_set(fault, size < 0 ? (int)-size : EPROTO, NULL, "cannot take the command's arguments");
	return 0;
}

static int rewrite(int fd, const struct launch *launch, const struct new_variables *news, struct fault *fault)
{
	struct launch_state state = launch->state;
	AUTO_WIPE char *packed = malloc(sizeof(state) + measure(launch->arguments, &(size_t){ 0 }) +
	                                measure(launch->variables, &(size_t){ 0 }) + news->length);
	if (!packed)
		return fault_no_memory(fault);
	char *end = mempcpy(put_list(packed + sizeof(state), launch->arguments, state.argument_count), news->text,
	                    news->length);
	state.variable_count = argz_count(news->text, news->length);
	for (char **variable = launch->variables; *variable; variable++) {
		if (!envz_entry(news->text, news->length, *variable)) {
			end = put_list(end, variable, 1);
			state.variable_count++;
		}
	}
	memcpy(packed, &state, sizeof(state));
	if (ftruncate(fd, 0) < 0 || pwrite(fd, packed, (size_t)(end - packed), 0) != end - packed ||
	    lseek(fd, 0, SEEK_SET) < 0)
		return fault_set(fault, errno, NULL, "cannot hand over the command's arguments");
	return 0;
}

int launch_revise(int fd, launch_reviser *revise, void *owner, struct fault *fault)
{
	struct launch launch = { 0 };
	struct new_variables news = { 0 };
	int result =
	        launch_unpack(fd, &launch, fault) ?: revise(owner, launch.arguments, launch.variables, &news, fault);
	result = result ?: rewrite(fd, &launch, &news, fault);
	free_wiped(news.text);
	free_wiped(launch.packed);
	free(launch.arguments);
	free(launch.variables);
	return result;
}

void launch_apply(const struct launch_state *state)
{
	umask(state->umask);
	setpriority(PRIO_PROCESS, 0, state->niceness);
	sched_setscheduler(0, state->policy, &state->priority);
	syscall(SYS_ioprio_set, IO_PRIORITY_OF_PROCESS, 0, state->io_priority);
	personality((unsigned)state->personality);
	sched_setaffinity(0, sizeof(state->processors), &state->processors);
	for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
		struct rlimit own = { 0 }, wanted = state->limits[resource];
		getrlimit(resource, &own);
		setrlimit(resource,
		          &(struct rlimit){ MIN(wanted.rlim_cur, own.rlim_max), MIN(wanted.rlim_max, own.rlim_max) });
	}
	for (int number = 1; number < NSIG; number++)
		signal(number, sigismember(&state->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, &state->blocked, NULL);
}
