#include "jaild/report/report.h"

#include "common/thread.h"
#include "jaild/report/log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	CLOSING_MILLISECONDS = 2000, /* how long a stream that takes nothing may hold up jaild's exit */
	NEW_LOG_MODE = 0666,
};

/* "-" is standard output. It is not opened anew, so that the log and the command share one position in a file. */
static int open_log(const char *path)
{
	if (strcmp(path, "-") != 0)
		return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, NEW_LOG_MODE);
	if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY)
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	errno = EBADF;
	return -1;
}

int report_open(struct report *report, const struct options *options, struct fault *fault)
{
	report->options = options;
	report->learn.file.folder = -1;
	report->general.denials.policy = &options->settings.policy;
	line_writer_init(&report->errors, STDERR_FILENO);
	line_writer_init(&report->log, options->recorder ? options->recorder->fd : -1);
	if (options->log_path) {
		report->log.fd = open_log(options->log_path);
		report->log.removes_half_lines = true;
		if (report->log.fd < 0)
			return fault_set(fault, errno, NULL, "--log: cannot open '%s'", options->log_path);
	}
	if (!options->learn)
		return 0;
	int result =
	        learn_open(&report->learn, options->learn, &options->settings,
	                   options->files.confines ? &options->files.rules : NULL, user_uid(&options->user), fault);
	if (result == 0)
		say("not enforcing: --learn lets through whatever no deny rule stops, and writes it to %s",
		    options->learn);
	return result;
}

static double seconds_now(void)
{
	struct timespec now = thread_deadline(0);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void print_to(struct report *report, pid_t exec, pid_t process, const char *line)
{
	if (line && !hearers_tell(&report->hearers, exec, process, line) && line_writer_write(&report->errors, line))
		line_writer_settle(&report->errors, LINE_WAIT_MILLISECONDS);
}

static void print_about(struct report *report, pid_t process, const char *line)
{
	print_to(report, hearers_find_exec(&report->hearers, process), process, line);
}

static void print(struct report *report, const char *line)
{
	print_about(report, 0, line);
}

static void print_untold(struct report *report, struct audience *audience)
{
	char line[SAY_LINE_MAX];
	print_to(report, audience->exec, audience->denials.last_untold, denial_lines_rest(&audience->denials, line));
}

static void drop_ended_audiences(struct report *report)
{
	for (struct audience *audience = LIST_FIRST(&report->audiences), *next; audience; audience = next) {
		next = LIST_NEXT(audience, link);
		if (hearers_include(&report->hearers, audience->exec))
			continue;
		print_untold(report, audience);
		LIST_REMOVE(audience, link);
		denial_lines_free(&audience->denials);
		free(audience);
	}
}

/* If memory runs out, the exec shares the caps of the general audience. */
static struct denial_lines *denial_lines_of(struct report *report, pid_t exec)
{
	if (exec == NO_EXEC)
		return &report->general.denials;
	struct audience *audience;
	LIST_FOREACH(audience, &report->audiences, link)
		if (audience->exec == exec)
			return &audience->denials;
	drop_ended_audiences(report);
	audience = calloc(1, sizeof(*audience));
	if (!audience)
		return &report->general.denials;
	audience->exec = exec;
	audience->denials.policy = &report->options->settings.policy;
	LIST_INSERT_HEAD(&report->audiences, audience, link);
	return &audience->denials;
}

void report_untold(struct report *report)
{
	ev_timer_stop(report->loop, &report->untold);
	print_untold(report, &report->general);
	struct audience *audience;
	LIST_FOREACH(audience, &report->audiences, link)
		print_untold(report, audience);
	courier_settle(false);
}

static void on_untold(struct ev_loop *loop, ev_timer *timer, int events)
{
	report_untold(timer->data);
}

void report_start(struct report *report, struct ev_loop *loop, pid_t gate, bool has_own_stderr)
{
	report->loop = loop;
	report->hearers = (struct hearers){
		.gate = gate,
		.prefers_caller = report->options->reports_to_caller,
		.has_own_stderr = has_own_stderr,
		.denials_kill = report->options->on_deny == ON_DENY_KILL,
		.spares_screen = report->options->command == COMMAND_AGENT && has_own_stderr && isatty(STDERR_FILENO),
	};
	ev_init(&report->untold, on_untold);
	report->untold.data = report;
}

void report_notice(struct report *report, const char *text)
{
	print(report, say_format((char[SAY_LINE_MAX]){ "" }, "%s", text));
}

void report_lookup(struct report *report, const struct record_lookup *lookup)
{
	char line[SAY_LINE_MAX];
	if (lookup->reason == REASON_LEARNED && report->options->learn)
		learn_lookup(&report->learn, lookup->name);
	else if (lookup->reason != REASON_LEARNED && !report->options->quiet)
		print(report, denial_lines_for_lookup(&report->general.denials, lookup, seconds_now(), line));
}

void report_no_datagrams(struct report *report, const struct identity *refused)
{
	const struct policy *policy = &report->options->settings.policy;
	if (report->options->quiet || policy_denies_datagrams_quietly(policy))
		return;
	char line[SAY_LINE_MAX];
	struct ruling ruling = policy_judge_datagrams(policy); /* they may have been allowed since, to no effect */
	const struct rule *denial = ruling.allowed ? NULL : ruling.rule;
	const char *advice = policy->jail_name ? "to allow them, start the jail anew with --allow 'unixgram:*'"
	                                       : "to allow them: --allow 'unixgram:*'";
	print_about(report, refused->pid,
	            say_format(line,
	                       "%s got no unix datagram socket, so any message to syslog or the like is lost; %s%s%s",
	                       refused->program, denial ? "the deny rule " : advice, denial ? denial->text : "",
	                       denial ? " rules them out" : ""));
}

void report_hidden_keys(struct report *report, const struct identity *caller)
{
	char line[SAY_LINE_MAX];
	pid_t exec = hearers_find_exec(&report->hearers, caller->pid);
	if (report->options->files.plan.hides_ssh_keys && !report->options->quiet)
		print_to(report, exec, caller->pid,
		         denial_lines_for_keys(denial_lines_of(report, exec), caller, seconds_now(), line));
}

void report_failure(struct report *report, pid_t exec)
{
	char line[SAY_LINE_MAX];
	if (report->options->files.confines && !report->options->quiet)
		print_to(report, exec, 0, hidden_tracked_line(&report->tracked, &report->options->files, line));
}

/* Says so the first time that the log has failed. Returns how many lines it has lost. */
static size_t check_log(struct report *report, bool is_final)
{
	char line[SAY_LINE_MAX];
	int error;
	size_t lost = line_writer_losses(&report->log, is_final, &error);
	if (lost && !report->log_has_failed)
		print(report, say_format(line, "cannot write the log %s: %s", report->options->log_path,
		                         error ? strerror(error) : "it does not keep up"));
	report->log_has_failed = lost;
	return lost;
}

static void log_event(struct report *report, const struct event *event)
{
	AUTO_FREE char *line = log_line(log_object(event));
	/*
	 * A denial is in the log before the denied call returns, so that a script which sees the error can look it up.
	 */
	if (line_writer_write(&report->log, line) && event->outcome == OUTCOME_DENY)
		line_writer_settle(&report->log, LINE_WAIT_MILLISECONDS);
	check_log(report, false);
}

/* The launcher learns of the newest commands only before a denial, so for other events one may be unknown yet. */
static pid_t find_exec_if_known(const struct hearers *hearers, pid_t process)
{
	const struct hearer *hearer;
	LIST_FOREACH(hearer, &hearers->all, link)
		if (!hearer->monitor)
			return EVERY_EXEC;
	return hearers_find_exec(hearers, process);
}

/* `exec` is the one that answers for a denial. In an audit, one also answers for what no rule has allowed. */
static void record(struct report *report, const struct event *event, pid_t exec)
{
	const struct options *options = report->options;
	json_auto_t *line = log_object(event);
	if (options->audits && event->outcome != OUTCOME_DENY && !event->rule[0])
		exec = find_exec_if_known(&report->hearers, event->caller.pid);
	options->recorder->record(options->recorder->owner,
	                          &(struct attempt){ line, event->is_quiet, options->name && exec == NO_EXEC });
}

static void report_denial(struct report *report, const struct event *event, pid_t exec)
{
	char line[SAY_LINE_MAX];
	if (options_fail_on_denial(report->options))
		hearers_note_denial(&report->hearers, exec);
	if (report->options->quiet)
		return;
	struct denial_lines *denials = denial_lines_of(report, exec);
	print_to(report, exec, event->caller.pid, denial_lines_next(denials, event, seconds_now(), line));
	if (event->route == ROUTE_UNIX && strncmp(event->caller.program, "ssh", strlen("ssh")) == 0)
		report_hidden_keys(report, &event->caller);
	if (denials->untold_count && !ev_is_active(&report->untold))
		timer_restart(report->loop, &report->untold, DENIAL_WINDOW_SECONDS);
}

void report_event(struct report *report, const struct event *event)
{
	bool is_told = event->outcome == OUTCOME_DENY && !event->is_quiet;
	pid_t exec = is_told ? hearers_find_exec(&report->hearers, event->caller.pid) : EVERY_EXEC;
	if (is_told)
		report_denial(report, event, exec);
	if (report->options->recorder)
		record(report, event, exec);
	else if (report->options->log_path)
		log_event(report, event);
	if (report->options->learn)
		learn_event(&report->learn, event);
}

int report_close(struct report *report, size_t lost, bool command_ran, struct fault *fault)
{
	const struct options *options = report->options;
	char line[SAY_LINE_MAX];
	hearers_release(&report->hearers);
	report_untold(report);
	line_writer_settle(&report->log, CLOSING_MILLISECONDS);
	lost += check_log(report, true);
	if (lost && options->recorder)
		options->recorder->record(options->recorder->owner, &(struct attempt){ 0 });
	if (lost)
		print(report,
		      say_format(line, "%zu event%s lost, and not recorded", lost, lost == 1 ? " was" : "s were"));
	if (report->learn.missed)
		print(report, say_format(line,
		                         "%s lacks rules for %zu attempts: no rule can spell them, they are protected, "
		                         "or there are too many",
		                         options->learn, report->learn.missed));
	bool learns = options->learn && command_ran;
	int result = learns ? learn_write(&report->learn, fault) : 0;
	if (learns && result == 0) {
		print(report, learn_dropped_line(&report->learn, line));
		print(report, learn_ephemeral_line(&report->learn, line));
	}
	courier_settle(true);
	line_writer_settle(&report->errors, CLOSING_MILLISECONDS);
	return result;
}
