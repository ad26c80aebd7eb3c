#include "jaild/report.h"

#include "jaild/logline.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	LINE_MILLISECONDS = 100,     /* how long a line may hold up the call that it is about */
	CLOSING_MILLISECONDS = 2000, /* how long a stream that takes nothing may hold up jaild's exit */
	NEW_LOG_MODE = 0666,
};

int report_open(struct report *report, const struct options *options, struct fault *fault)
{
	*report = (struct report){ .options = options };
	outlet_init(&report->errors, STDERR_FILENO);
	outlet_init(&report->log, -1);
	if (options->log) {
		report->log.fd = open(options->log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, NEW_LOG_MODE);
		if (report->log.fd < 0)
			return fault_set(fault, errno, NULL, "--log: cannot open '%s'", options->log);
	}
	if (!options->learn)
		return 0;
	int result = learn_open(&report->learn, options->learn, &options->settings, fault);
	if (result == 0)
		say("not enforcing: --learn lets through whatever no deny rule stops, and writes it to %s",
		    options->learn);
	return result;
}

static void print(struct report *report, const char *line)
{
	if (line && outlet_write(&report->errors, line))
		outlet_settle(&report->errors, LINE_MILLISECONDS);
}

void report_notice(struct report *report, const char *text)
{
	print(report, say_format((char[SAY_LINE_MAX]){ "" }, "%s", text));
}

/* Says so the first time that the log has failed. Returns how many lines it has lost. */
static size_t check_log(struct report *report, bool is_final)
{
	char line[SAY_LINE_MAX];
	int error;
	size_t lost = outlet_losses(&report->log, is_final, &error);
	if (lost && !report->log_has_failed)
		print(report, say_format(line, "cannot write the log %s: %s", report->options->log,
		                         error ? strerror(error) : "it does not keep up"));
	report->log_has_failed = lost;
	return lost;
}

static void log_event(struct report *report, const struct message *event)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	AUTO_FREE char *line = logline_format(event, &now);
	/* Whoever sees a denial finds it in the log, and a log that has failed is known by then. */
	if (outlet_write(&report->log, line) && event->verdict == VERDICT_DENY)
		outlet_settle(&report->log, LINE_MILLISECONDS);
	check_log(report, false);
}

void report_event(struct report *report, const struct message *event)
{
	char line[SAY_LINE_MAX];
	if (event->verdict == VERDICT_DENY && !report->options->quiet)
		print(report, denials_line(&report->denials, event, line));
	if (report->options->log)
		log_event(report, event);
	if (report->options->learn)
		learn_event(&report->learn, event);
}

int report_close(struct report *report, size_t lost, bool command_ran, struct fault *fault)
{
	const struct options *options = report->options;
	char line[SAY_LINE_MAX];
	print(report, denials_rest(&report->denials, line));
	outlet_settle(&report->log, CLOSING_MILLISECONDS);
	lost += check_log(report, true);
	if (lost)
		print(report,
		      say_format(line, "%zu event%s lost, and not recorded", lost, lost == 1 ? " was" : "s were"));
	if (report->learn.missed)
		print(report,
		      say_format(line, "%s lacks rules for %zu attempts: no rule can spell them, or there are too many",
		                 options->learn, report->learn.missed));
	int result = options->learn && command_ran ? learn_write(&report->learn, fault) : 0;
	outlet_settle(&report->errors, CLOSING_MILLISECONDS);
	return result;
}
